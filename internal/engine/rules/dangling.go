package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// refuseDanglingText finds containers that name a converted workload by its old
// kind, and containers and ConfigMaps that rely on a former StatefulSet's pod names.
func refuseDanglingText(c *ruleContext, converted map[string][]*release.Workload) {
	former := formerNames{release: c.release, workloads: converted, services: c.formerServices}
	for _, user := range slices.Concat(c.release.Workloads, c.release.Hooks) {
		refuseMentionsInPod(c, user, former)
	}
	if !slices.ContainsFunc(c.converted, func(w *release.Workload) bool { return w.ChartKind.HasOrdinals }) {
		return // and no ConfigMap is parsed
	}
	for _, configMap := range c.release.Objects("", "ConfigMap") {
		for _, entry := range configMap.Node.Get("data").Fields() {
			if found := former.podsIn(entry.Text()); found != nil {
				reportDangling(c, found[0].workload, configMap, "data."+entry.Key(), found[0].what)
			}
		}
	}
}

func refuseMentionsInPod(c *ruleContext, user *release.Workload, former formerNames) {
	refuse := func(found []mention, path ...string) {
		for _, m := range found {
			field, _ := user.Locate(user.PodField(append([]string{"spec"}, path...)...))
			reportDangling(c, m.workload, user.Resource(), field, m.what)
		}
	}
	for _, list := range merge.ContainerLists {
		for i, container := range user.PodSpec().Get(list).Items() {
			previous := ""
			for _, key := range []string{"command", "args"} {
				for j, argument := range container.Get(key).Strings() {
					refuse(append(former.workloadsIn(previous, argument), former.podsIn(argument)...), list, item(i), key, item(j))
					previous = argument
				}
			}
			for j, variable := range container.Get("env").Items() {
				refuse(append(former.podsIn(variable.Get("value").Text()), lostLabel(user, variable.Get("valueFrom"))...), list, item(i), "env", item(j))
			}
		}
	}
}

func item(i int) string { return fmt.Sprintf("[%d]", i) }

type mention struct {
	workload *release.Workload
	what     string
}

// formerNames finds the converted workloads by their name, and by the Service that named their pods.
type formerNames struct {
	release   *release.Release
	workloads map[string][]*release.Workload
	services  map[string]*release.Workload
}

func outsideName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '.'
}

// workloadsIn finds Deployment/web in any of kubectl's spellings, and --deployment=web.
// The kind may be the previous argument.
func (f formerNames) workloadsIn(previous, argument string) (found []mention) {
	check := func(kind, separator, name string) {
		for _, w := range f.workloads[name] {
			if w.ChartKind.HasAlias(kind) {
				found = append(found, mention{w, "names " + kind + separator + name})
			}
		}
	}
	for word := range strings.FieldsFuncSeq(argument, func(r rune) bool { return r == ' ' || r == '=' || r == '\n' }) {
		check(strings.TrimPrefix(previous, "--"), " ", strings.Trim(word, `"';)`))
		previous = word
	}
	for word := range strings.FieldsFuncSeq(argument, func(r rune) bool { return outsideName(r) && r != '/' }) {
		parts := strings.Split(strings.TrimRight(word, "."), "/")
		// Longer paths are files, unless they lead into the API.
		if n := len(parts); n == 2 || n > 2 && (slices.Contains(parts, "namespaces") || parts[0] == "apps") {
			for i := 1; i < n; i++ {
				check(parts[i-1], "/", parts[i])
			}
		}
	}
	return found
}

// podsIn finds names such as db-0 and db-0.db-headless, and $(POD_NAME).db-headless.
func (f formerNames) podsIn(text string) (found []mention) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return outsideName(r) && r != ')' && r != '}' }) {
		host, rest, _ := strings.Cut(word, ".")
		domain, _, _ := strings.Cut(strings.TrimRight(rest, ")}"), ".")
		if w := f.services[domain]; w != nil && strings.TrimRight(host, ")}") != host {
			found = append(found, mention{w, "names pods under the Service " + domain})
		}
		stem := strings.TrimRight(host, "0123456789")
		// With a digit after the dot, it is a version.
		if name, numbered := strings.CutSuffix(stem, "-"); numbered && stem != host && (domain == "" || domain[0] > '9') {
			// A bare name could be many things, unless it is that of a pod which the chart would have had.
			ordinal, _ := strconv.Atoi(host[len(stem):])
			for _, w := range f.workloads[name] {
				if w.ChartKind.HasOrdinals && (strings.Contains(word, ".") || ordinal < max(1, f.release.MaxReplicas(w))) {
					found = append(found, mention{w, "names the pod " + host})
				}
			}
		}
	}
	return found
}

// lostLabel finds a variable or a file that reads a label of the old kind's controller, and would now be empty.
func lostLabel(w *release.Workload, source *yamldoc.Node) []mention {
	key, _ := labelRead(source.Get("fieldRef", "fieldPath").Text())
	if w.ChartKind.AddsLabel(key) && !w.Kind.AddsLabel(key) {
		return []mention{{w, "reads the label " + key}}
	}
	return nil
}
