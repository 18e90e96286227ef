package flux

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// change is what becomes of one of the chart's objects.
type change struct {
	from *release.Object
	// name is that of from, with * for each word that the chart makes up anew for a hook.
	name string
	// into is the object as edited: none if it is removed, and two during a handover.
	into []*release.Object
	// added are the new objects that take their labels and namespace from it.
	added []*release.Object
	// kindSet and replicasSet say that a setting decides those. There is no edit while the chart agrees with it.
	kindSet, replicasSet bool
}

func (c *change) needsPatch() bool {
	return c.kindSet || c.replicasSet || len(c.into) != 1 || len(c.added) > 0 || !c.from.Node.Equal(c.into[0].Node)
}

// originAnnotation numbers the objects on their way through the rules, which may rename, convert and copy them.
const originAnnotation = "helm-reshape/flux-origin"

func numbered(manifests []byte) []byte {
	r := release.ReadStored(manifests, "")
	for i, o := range r.Parsed() {
		o.Node.Ensure("metadata", "annotations").Set(originAnnotation, strconv.Itoa(i))
	}
	return r.Bytes(0)
}

// objectsOf leaves out what annotates objects only on their way. Each has a map of annotations, as it does while kustomize patches it.
func objectsOf(manifests []byte) (objects []*release.Object, origins []string) {
	for _, o := range release.ReadStored(manifests, "-").Parsed() { // With a namespace, a handover's old objects count too.
		origins = append(origins, o.Annotation(originAnnotation))
		annotations := o.Node.Ensure("metadata", "annotations")
		if annotations.Delete(originAnnotation, release.FilenameAnnotation); !annotations.Exists() {
			annotations.Assign(yamldoc.NewMap())
		}
		objects = append(objects, &release.Object{Node: o.Node, Hook: o.Hook})
	}
	return objects, origins
}

// changesBetween pairs the objects of numbered manifests with those that the rules made of them.
func changesBetween(before []*release.Object, reshaped *release.Release) ([]*change, error) {
	changes := make([]*change, len(before))
	for i, o := range before {
		changes[i] = &change{from: o, name: o.Name()}
	}
	for _, w := range reshaped.Workloads {
		if number, err := strconv.Atoi(w.Annotation(originAnnotation)); err == nil && w.Managed() && w.AppliedByHelm() {
			changes[number].kindSet, changes[number].replicasSet = w.Settings.Kind != "", w.Settings.Replicas != nil && w.Kind.Replicated()
		}
	}
	after, origins := objectsOf(reshaped.Bytes(0))
	owners := make([]*change, len(after))
	for i, o := range after {
		number, err := strconv.Atoi(origins[i])
		if err != nil { // It is new, or a patch has replaced its annotations.
			number = slices.IndexFunc(before, func(old *release.Object) bool { return overlap.IDOf(old) == overlap.IDOf(o) })
		}
		if number >= 0 {
			owners[i] = changes[number]
			owners[i].into = append(owners[i].into, o)
		}
	}
	for i, o := range after {
		if owners[i] != nil {
			continue
		}
		// A rule adds an object just before the workload that it is for, and a handover before the first that it concerns.
		hosts := slices.DeleteFunc(slices.Concat(owners[i:], owners[:i]), func(c *change) bool {
			return c == nil || c.from.Hook != "" || c.from.Namespace() != o.Namespace()
		})
		if len(hosts) == 0 {
			return nil, errors.New(o.String() + " is added in a namespace in which the chart renders nothing")
		}
		host := hosts[max(0, slices.IndexFunc(hosts, func(c *change) bool { return labelsOf(c.from).Equal(labelsOf(o)) }))]
		host.added = append(host.added, o)
	}
	return changes, nil
}

// findRandomNames compares the hooks with those of another rendering. Many charts give their test pods a random suffix.
func findRandomNames(changes []*change, rendering []byte) {
	others, _ := objectsOf(rendering)
	for i, c := range changes[:min(len(changes), len(others))] {
		words, otherWords := strings.Split(c.name, "-"), strings.Split(others[i].Name(), "-")
		if c.from.Hook == "" || len(words) != len(otherWords) {
			continue
		}
		for j := range words {
			if words[j] != otherWords[j] {
				words[j] = "*"
			}
		}
		c.name = strings.Join(words, "-")
	}
}

func labelsOf(o *release.Object) *yamldoc.Node { return o.Node.Get("metadata", "labels") }

// firstDifference says how the objects that kustomize gives differ from the post-renderer's, or returns nil.
func firstDifference(kustomized, reshaped []byte) error {
	got, _ := objectsOf(kustomized)
	want, _ := objectsOf(reshaped)
	for _, w := range want {
		i := slices.IndexFunc(got, func(o *release.Object) bool { return overlap.IDOf(o) == overlap.IDOf(w) })
		if i < 0 {
			return fmt.Errorf("%s is missing", w)
		}
		if path, differs := pathOfDifference(got[i].Node, w.Node); differs {
			return fmt.Errorf("%s differs in %s", w, yamldoc.JoinPath(path...))
		}
		got = slices.Delete(got, i, i+1)
	}
	if len(got) > 0 {
		return fmt.Errorf("%s is left over", got[0])
	}
	return nil
}

func pathOfDifference(a, b *yamldoc.Node) (path []string, differs bool) {
	if a.Equal(b) {
		return nil, false
	}
	for _, key := range keysOf(a, b) {
		if below, differs := pathOfDifference(a.Get(key), b.Get(key)); differs {
			return append([]string{key}, below...), true
		}
	}
	return nil, true
}
