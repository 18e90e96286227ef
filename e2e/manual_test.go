//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

const readme = "../README.md"

func TestReadmeCommandSwitchesKind(t *testing.T) {
	t.Parallel()
	shell := harness.NewCommand(t, "/bin/sh")
	shell = shell.WithEnv(goEnvironment(t.TempDir())...)
	// The second line runs the unit tests.
	command, _, _ := strings.Cut(docBlocks(t, readme, "# helm-reshape", "sh")[0], "\n")
	expectText(t, shell.Must("-ec", `cd "$0"; `+command, harness.Root()), "\nkind: DaemonSet", "!replicas")
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation := regexp.MustCompile(`[^\w -]`) // GitHub leaves it out of an anchor.
	top, _ := filepath.Glob(filepath.Join(harness.Root(), "*.md"))
	docs, _ := filepath.Glob(filepath.Join(harness.Root(), "docs", "*.md"))
	for _, page := range slices.Concat(top, docs) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if linked, _ := os.ReadFile(target); anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(linked), -1), func(title []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func TestManualSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	shop, _ := readObjects(t, filepath.Join(harness.Root(), "testdata", "corpus", "rendered", "shop.yaml"))
	const opa = "{apiVersion: opa.stackable.tech/v1alpha1, kind: OpaCluster, metadata: {name: opa}, spec: {servers: {roleGroups: {default: {}}}}}"
	for _, example := range []struct {
		page, heading, input string
		set, want            []string
	}{
		{"settings.md", "## Reference", string(shop), nil, []string{"!kind: DaemonSet", "maxSkew: 1"}},
		{"overrides.md", "## podTemplate", string(shop), nil, []string{"name: TZ", "name: proxy", "readinessProbe:"}},
		{"overrides.md", "## podTemplateTpl", string(shop), nil, []string{"example.com/owner: statefulset/cache"}},
		{"overrides.md", "## patches", string(shop), nil, []string{"sessionAffinity: ClientIP", "mode: fast"}},
		{"operators.md", "## Your own", opa, []string{"--set=reshape.kind=Deployment"}, []string{"workloadKind: Deployment", "replicas: 2"}},
	} {
		values := filepath.Join(harness.WriteFiles(t, t.TempDir(), map[string]string{"values.yaml": docBlocks(t, example.page, example.heading, "yaml")[0]}), "values.yaml")
		expectText(t, harness.NewCommand(t, harness.Filter(t)).WithStdin(example.input).Must(append(example.set, "-f", values)...), example.want...)
	}
}

const databaseAndPooler = `{{- range $name, $kind := dict "db" "StatefulSet" "pooler" "Deployment" }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {name: {{ $name }}, labels: {app: {{ $name }}}}
spec:
  replicas: {{ if eq $name "db" }}3{{ else }}4{{ end }}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      containers: [{name: app, image: {{ $.Values.image }}}]
{{- end }}
`

func TestDatabaseIsRequiredAcrossZonesAndItsPoolerPreferred(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 6)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, databaseAndPooler)
		harness.WriteFiles(t, helm.Home, map[string]string{"values.yaml": docBlocks(t, "settings.md", "## Which workloads a setting reaches", "yaml")[0]})
		deploy := func(args ...string) {
			helm.Must(append([]string{"reshape", "upgrade", "--install", "shop", chart, "-f", "values.yaml"}, args...)...)
		}
		for _, image := range []string{"one", "two"} {
			deploy("--set=image=" + image)
			var zones []string
			for _, pod := range ns.AwaitRollout("StatefulSet", "db", 3) {
				zones = append(zones, ns.Kubectl().Must("get", "node", pod.Spec.NodeName, "-o", `jsonpath={.metadata.labels.topology\.kubernetes\.io/zone}`))
				expectText(t, pod.Spec.Containers[0].Image, image)
			}
			if slices.Sort(zones); len(slices.Compact(zones)) != 3 {
				t.Errorf("the database is in %v", zones)
			}
			// Four pods in three zones: a required term would leave one pending.
			expectText(t, ns.AwaitRollout("Deployment", "pooler", 4)[0].Spec.Containers[0].Image, image)
		}
		deploy("--set=image=two,reshape.workloads.database.replicas=4")
		expectText(t, ns.AwaitUnschedulable("app=db"), "anti-affinity")
	})
}
