package flux_test

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
)

const chart = `---
# Source: app/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata: {name: web}
data: {password: aHVudGVyMi1odW50ZXIy}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {mode: slow}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
# Source: app/templates/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: demo
  labels: {app: web, helm.sh/chart: app-1.0.0}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, helm.sh/chart: app-1.0.0}}
    spec:
      tolerations: [{key: a, operator: Exists}]
      containers:
      - name: app
        image: app:1.0.0
        args: [sh, -c, 'echo ${HOME} $$']
        env: [{name: A, value: "on"}, {name: A, value: twice}, {name: URL, value: "db://me:hunter2-hunter2@db"}, {name: B, value: b}]
      - {name: proxy, image: proxy}
---
apiVersion: v1
kind: Pod
metadata:
  name: test
  labels: {app: web, helm.sh/chart: app-1.0.0}
  annotations: {helm.sh/hook: test}
spec: {containers: [{name: test, image: app:1.0.0}]}
`

const header = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: demo}\n"

// helmRelease takes the settings, and more lines of spec.
func helmRelease(settings string, spec ...string) string {
	return header + "spec:\n  values:\n    reshape: " + settings + "\n  " + strings.Join(append(spec, "interval: 5m\n"), "\n  ")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inputFor(h *flux.HelmRelease, manifests string, files ...flux.File) rules.Input {
	values := settings.Values{Tree: must(settings.ParseValues(must(h.Values(files))))}
	return rules.Input{Manifests: [][]byte{[]byte(manifests)}, Values: values, HooksKnown: true, Cluster: &release.Cluster{Namespace: "demo"}}
}

func tryExport(file, manifests string, files ...flux.File) (*flux.Export, error) {
	h, err := flux.Parse([]byte(file), "")
	if err != nil {
		return nil, err
	}
	return h.Export(inputFor(h, manifests, files...), []byte(manifests))
}

func export(t *testing.T, file, manifests string) string {
	t.Helper()
	exported, err := tryExport(file, manifests)
	if err != nil {
		t.Fatal(err)
	}
	return string(exported.File)
}

func apply(file, manifests string) ([]byte, error) {
	return flux.Apply([]byte(manifests), must(flux.Parse([]byte(file), "")).Spec.PostRenderers...)
}

// expectTheRulesResult judges by Kubernetes' reader, and by the rules' result on the chart's own text.
func expectTheRulesResult(t *testing.T, file, manifests string) {
	t.Helper()
	kustomized, err := apply(file, manifests)
	if err != nil {
		t.Fatalf("%v\n%s", err, file)
	}
	index := func(manifests []byte) map[string]kubetest.Object {
		objects := map[string]kubetest.Object{}
		for _, o := range must(kubetest.Decode(manifests)) {
			if len(o.GetAnnotations()) == 0 {
				o.SetAnnotations(nil)
			}
			objects[o.GetAPIVersion()+" "+o.GetNamespace()+" "+o.String()] = o
		}
		return objects
	}
	got, want := index(kustomized), index(rules.Run(inputFor(must(flux.Parse([]byte(file), "")), manifests)).Release.Bytes(0))
	if !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		t.Fatalf("got %v, want %v", got, want)
	}
	for name := range want {
		if !reflect.DeepEqual(got[name].Object, want[name].Object) {
			t.Errorf("%s differs in %v", name, kubetest.Differences(got[name].Object, want[name].Object))
		}
	}
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func containerSetting(container string) string {
	return "{podTemplate: {spec: {containers: [" + container + "]}}}"
}

func TestExportHoldsOnlyTheEditsAndSurvivesANewVersion(t *testing.T) {
	next := strings.NewReplacer("1.0.0", "2.0.0", "value: b}", "value: c}, {name: NEW, value: new}", "image: proxy", "image: proxy:2").Replace(chart)
	for _, settings := range []string{
		"{}", "{kind: DaemonSet}", "{kind: StatefulSet}", "{kind: DaemonSet, handoverFrom: Deployment}", "{kind: StatefulSet, handoverFrom: Deployment}",
		"{replicas: 5, antiAffinity: {mode: required}, spread: {maxSkew: 1}}",
		`{podTemplate: {metadata: {annotations: {"a/b~c": "yes", "n": "1.10", text: "two\nlines: é \" # \t"}}, spec: {tolerations: [{key: b, operator: Exists}]}}}`,
		containerSetting("{name: app, args: [serve], env: [{name: URL, value: none}]}"),
		containerSetting("{name: app, env: [{name: URL, $patch: delete}]}"),
		"{minReplicas: 4, podDefaults: {spec: {priorityClassName: standard, tolerations: [{key: b, operator: Exists}]}}}",
		containerSetting("{name: sidecar, image: sidecar}"),
		containerSetting("{name: proxy, $patch: delete}"),
		"{patches: [{target: {kind: Deployment}, patch: '[{op: move, from: /spec/template/spec/containers/1, path: /spec/template/spec/containers/0}]'}]}",
		"{patches: [{target: {kind: Deployment}, patch: '[{op: remove, path: /spec/template/spec/containers/0/env/1}]'}]}",
		"{patches: [{target: {kind: Deployment}, patch: '[{op: replace, path: /metadata/name, value: other}]'}]}",
		"{patches: [{target: {kind: Secret}, patch: '[{op: add, path: /metadata/annotations, value: {a: b}}]'}]}",
		"{patches: [{target: {kind: ConfigMap}, patch: '{kind: Any, metadata: {name: any}, $patch: delete}'}]}",
	} {
		t.Run(settings, func(t *testing.T) {
			file := export(t, helmRelease(settings), chart)
			expectTheRulesResult(t, file, chart)
			expectTheRulesResult(t, file, next)
			for _, text := range []string{"1.0.0", "hunter2", "aHVudGVy", "${HOME}", "$$", "value: demo"} {
				if strings.Contains(file, text) {
					t.Errorf("%s is in:\n%s", text, file)
				}
			}
			if again := must(tryExport(file, next)); again.Changed || string(again.File) != file {
				t.Errorf("a second export gives:\n%s\nafter:\n%s", again.File, file)
			}
		})
	}
}

func TestExportOfManyWorkloads(t *testing.T) {
	shop := string(must(os.ReadFile("../../../testdata/corpus/rendered/shop.yaml")))
	twins := chart + "---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: other}}\n---\n{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: web}}\n"
	carrier := chart + "---\napiVersion: helm-reshape/v1\nkind: Run it, or fail\nmetadata: {name: reshape-1}\nvalues: '{\"reshape\": {\"kind\": \"DaemonSet\"}}'\n"
	for _, c := range []struct{ manifests, settings string }{
		{shop, "{}"},
		{shop, "{workloads: {web: {kind: DaemonSet, allow: [cannot-share-nodes]}, cache: {replicas: 5}}}"},
		{shop, "{workloads: {web: {kind: StatefulSet, handoverFrom: Deployment}, worker: {kind: DaemonSet, handoverFrom: Deployment}}}"},
		{twins, "{patches: [{target: {kind: Service}, patch: '[{op: add, path: /metadata/labels, value: {a: b}}]'}]}"},
		{carrier, "{}"},
	} {
		expectTheRulesResult(t, export(t, helmRelease(c.settings), c.manifests), c.manifests)
	}
}

func TestStaleExportFails(t *testing.T) {
	const (
		hpa = "---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s}, spec: {scaleTargetRef: {kind: Deployment, name: %s}, maxReplicas: 9}}\n"
		pdb = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: own}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}\n"
	)
	edit := func(old, new string) string { return strings.Replace(chart, old, new, 1) }
	otherHPA := fmt.Sprintf(hpa, "other", "other")
	for name, c := range map[string]struct{ settings, before, after, want string }{
		"a renamed workload":     {"{kind: DaemonSet}", chart, edit("name: web\n", "name: site\n"), "ExportTarget.v1.helm-reshape/Deployment/web"},
		"the chart's own switch": {"{}", chart, edit("kind: Deployment", "kind: StatefulSet"), "Deployment/web"},
		"a new autoscaler":       {"{kind: DaemonSet}", chart, chart + fmt.Sprintf(hpa, "web", "web"), "has a new autoscaler"},
		"a second autoscaler":    {"{}", chart + otherHPA, chart + otherHPA + fmt.Sprintf(hpa, "web", "web"), "has a new autoscaler"},
		"a new target":           {"{}", chart + otherHPA, chart + fmt.Sprintf(hpa, "other", "web"), "/spec/scaleTargetRef"},
		"a new PDB":              {"{}", chart, chart + pdb, "or PodDisruptionBudget"},
		"a lost PDB":             {"{}", chart + pdb, chart, "PodDisruptionBudget/own"},
		"a new affinity":         {"{}", chart, edit("      tolerations", "      affinity: {nodeAffinity: {}}\n      tolerations"), "/spec/template/spec/affinity"},
		"a new selector":         {"{}", chart, edit("matchLabels: {app: web}", "matchLabels: {app: site}"), "/spec/selector"},
		"a new strategy":         {"{kind: DaemonSet}", chart, edit("  replicas", "  strategy: {type: Recreate}\n  replicas"), "/spec/strategy"},
		"a changed variable":     {containerSetting("{name: app, env: [{name: B, value: c}]}"), chart, edit("value: b}", "value: z}"), "env/3/value"},
		"a moved container":      {containerSetting("{name: proxy, args: [a]}"), chart, edit("      - {name: proxy", "      - {name: new}\n      - {name: proxy"), "containers/1/name"},
		"a kind that was right":  {"{kind: Deployment, pdb: {enabled: false}, antiAffinity: {mode: keep}}", chart, edit("kind: Deployment", "kind: DaemonSet"), "Deployment/web"},
		"a count that was right": {"{replicas: 3}", chart, edit("replicas: 3", "replicas: 1"), "/spec/replicas"},
		"a count for a strategy": {"{antiAffinity: {mode: required}}", chart, edit("replicas: 3", "replicas: 1"), "/spec/replicas"},
		"new labels": {"{patches: [{target: {kind: ConfigMap}, patch: '[{op: add, path: /metadata/labels, value: {a: b}}]'}]}", chart,
			edit("{name: web}\ndata: {mode", "{name: web, labels: {c: d}}\ndata: {mode"), "/metadata/labels"},
		"a new top-level field": {"{patches: [{target: {kind: ConfigMap}, patch: '[{op: add, path: /data/a, value: b}]'}]}", chart,
			edit("data: {mode", "binaryData: {a: Yg==}\ndata: {mode"), "/binaryData"},
	} {
		t.Run(name, func(t *testing.T) {
			file := export(t, helmRelease(c.settings), c.before)
			expectTheRulesResult(t, file, c.before)
			_, err := apply(file, c.after)
			expectError(t, err, c.want)
		})
	}
}

func TestHooks(t *testing.T) {
	hidden, _, _ := strings.Cut(chart, "---\napiVersion: v1\nkind: Pod")
	if _, err := apply(export(t, helmRelease("{}"), chart), hidden); err != nil {
		t.Errorf("a controller that hides hooks: %v", err)
	}
	combined := export(t, helmRelease("{}", "postRenderStrategy: combined"), chart)
	expectTheRulesResult(t, combined, chart)
	_, err := apply(combined, hidden)
	expectError(t, err, "Pod/test")

	const hookPDB = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}, spec: {selector: {matchLabels: {app: web}}}}\n"
	expectTheRulesResult(t, export(t, helmRelease("{}"), chart+hookPDB), chart+hookPDB)
	if file := export(t, helmRelease("{}", "postRenderStrategy: nohooks"), chart+hookPDB); strings.Contains(file, "Pod/test") || strings.Contains(file, "PodDisruptionBudget/web") {
		t.Errorf("under nohooks:\n%s", file)
	}
}

func TestVariablesOfTheValuesAreLeftForFlux(t *testing.T) {
	file := export(t, helmRelease(containerSetting("{name: app, args: ['${CLUSTER}', '$${LITERAL}']}")), chart)
	substitute := strings.NewReplacer("$$", "$", "${CLUSTER}", "east", "${HOME}", "").Replace
	expectTheRulesResult(t, substitute(file), chart)

	own := `postRenderers: [{kustomize: {patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/template/spec/tolerations/0/key, value: "${CLUSTER}"}'}]}}]`
	file = export(t, helmRelease("{podTemplate: {spec: {tolerations: [{key: b, operator: Exists}]}}}", own), chart)
	if _, err := apply(substitute(file), chart); err != nil {
		t.Errorf("with a variable in the user's post-renderer: %v", err)
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]struct{ file, manifests string }{
		"cannot hold a Secret's data":     {helmRelease("{patches: [{target: {kind: Secret}, patch: '[{op: add, path: /data/a, value: Yg==}]'}]}"), chart},
		"would show a text that a Secret": {helmRelease("{patches: [{target: {kind: Deployment}, patch: '[{op: copy, from: /spec/template/spec/containers/0/env, path: /spec/template/spec/containers/1/env}]'}]}"), chart},
		"name holds a variable":           {helmRelease("{}"), strings.Replace(chart, "name: web\n", "name: ${APP}\n", 1)},
		"cannot read what the chart":      {helmRelease("{}"), chart + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}}\n"},
		"your post-renderers fail":        {helmRelease("{}", "postRenderers: [{kustomize: {patches: [{patch: nonsense}]}}]"), chart},
		"use combined or nohooks":         {helmRelease("{}", "postRenderStrategy: separate"), chart},
		"only the cluster knows":          {helmRelease("{}", "upgrade: {preserveValues: true}"), chart},
		"DaemonSet":                       {helmRelease("{kind: DaemonSat}"), chart},
		"is encrypted":                    {helmRelease("{}") + "sops: {mac: x}\n", chart},
		"choose one with --name":          {helmRelease("{}") + "---\n" + helmRelease("{}"), chart},
		"found no HelmRelease":            {chart, chart},
		"lacks metadata.name or spec":     {header, chart},
	} {
		_, err := tryExport(c.file, c.manifests)
		expectError(t, err, want)
	}

	h := must(flux.Parse([]byte(helmRelease("{}")), ""))
	_, err := h.Export(inputFor(h, chart), []byte(strings.Replace(chart, "name: web\n", "name: random\n", 1)))
	expectError(t, err, "kustomize does not give the post-renderer's objects")
}

func TestHookWithARandomName(t *testing.T) {
	named := func(suffix string) string {
		return strings.Replace(chart, "name: test\n", "name: web-test-"+suffix+"\n", 1)
	}
	file := helmRelease("{}", "postRenderStrategy: combined")
	for i, suffixes := range [][2]string{{"ab1", "ab2"}, {"xyz", "123"}} {
		h := must(flux.Parse([]byte(file), ""))
		exported := must(h.Export(inputFor(h, named(suffixes[0])), []byte(named(suffixes[1]))))
		if file = string(exported.File); exported.Changed != (i == 0) {
			t.Errorf("export %d:\n%s", i, file)
		}
	}
	expectTheRulesResult(t, file, named("other"))
}

func TestRollout(t *testing.T) {
	ownStatefulSet := strings.Replace(chart, "kind: Deployment", "kind: StatefulSet", 1)
	for _, c := range []struct{ from, to, manifests, want string }{
		{"{skip: true}", "{}", chart, "[] [Deployment/web]"},
		{"{skip: true}", "{antiAffinity: {mode: keep}}", chart, "[] []"},
		{"{}", "{replicas: 4}", chart, "[] []"},
		{"{skip: true}", "{kind: DaemonSet}", chart, "[{web Deployment DaemonSet abrupt}] []"},
		{"{}", "{kind: DaemonSet, handoverFrom: Deployment}", chart, "[{web Deployment DaemonSet overlap}] []"},
		{"{kind: DaemonSet, handoverFrom: Deployment}", "{kind: DaemonSet}", chart, "[{web Deployment DaemonSet retire}] []"},
		{"{kind: DaemonSet}", "{skip: true}", chart, "[{web DaemonSet Deployment abrupt}] []"},
		{"{kind: DaemonSet}", "{kind: Deployment, handoverFrom: DaemonSet}", chart, "[{web DaemonSet Deployment overlap}] []"},
		{"{kind: DaemonSet}", "{kind: StatefulSet, handoverFrom: Deployment}", chart, "[{web DaemonSet StatefulSet abrupt}] []"},
		{"{}", "{}", ownStatefulSet, "[{web Deployment StatefulSet abrupt}] []"},
	} {
		earlier := must(flux.Parse([]byte(export(t, helmRelease(c.from), chart)), "")).Exported()
		next := must(tryExport(helmRelease(c.to), c.manifests))
		if got := fmt.Sprint(next.Switches(earlier), next.Restarts(earlier)); got != c.want {
			t.Errorf("from %s to %s: %s, want %s", c.from, c.to, got, c.want)
		}
	}
}
