//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
)

const helmReleaseOf = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  interval: 5m
  chartRef: {kind: OCIRepository, name: web}
  values: %s
`

// kustomizeScript returns a post-renderer that runs the kustomize program once for each of a HelmRelease's.
// It leaves its errors in a file beside it, since Helm 4 shows none.
func kustomizeScript(t *testing.T, helmRelease []byte) string {
	dir, script := t.TempDir(), "#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\nexec 2> errors\ncat > manifests\n"
	renderers, _ := decodeObjects(t, helmRelease)[0].Field("spec", "postRenderers").([]any)
	for i, renderer := range renderers {
		kustomization := renderer.(map[string]any)["kustomize"].(map[string]any)
		kustomization["resources"] = []string{"input.yaml"}
		text, _ := json.Marshal(kustomization)
		harness.WriteFiles(t, dir, map[string]string{fmt.Sprint(i, "/kustomization.yaml"): string(text)})
		script += fmt.Sprintf("mv manifests %d/input.yaml\n'%s' build %[1]d > manifests\n", i, harness.Tool(t, "peers", "kustomize"))
	}
	if err := os.WriteFile(filepath.Join(dir, "run"), []byte(script+"cat manifests\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "run")
}

// fluxRepository is a git repository with web.yaml, and a plain Helm that applies it in helm-controller's place.
type fluxRepository struct {
	*switching
	t     *testing.T
	plain harness.Helm
}

func (r fluxRepository) file() []byte {
	text, _ := readObjects(r.t, filepath.Join(r.helm.Home, "web.yaml"))
	return text
}

func (r fluxRepository) setValues(values string) {
	edited := regexp.MustCompile(`(?m)^  values: .*$`).ReplaceAllLiteralString(string(r.file()), "  values: "+values)
	harness.WriteFiles(r.t, r.helm.Home, map[string]string{"web.yaml": edited})
}

func (r fluxRepository) export(flags ...string) harness.Result {
	return r.helm.Run(append([]string{"reshape", "flux", "web.yaml", "--chart", r.chart}, flags...)...)
}

func (r fluxRepository) push() harness.Result {
	shellWith(r.helm).Must("-ec", "git init -q; git add web.yaml; git -c user.name=test -c user.email=test@example.com commit -qm change")
	renderer := kustomizeScript(r.t, r.file())
	errorsFile := filepath.Join(filepath.Dir(renderer), "errors")
	if r.plain.Version == harness.Helm4 {
		harness.WriteFiles(r.t, r.plain.Home, map[string]string{".local/share/helm/plugins/kustomize/plugin.yaml": fmt.Sprintf(
			"{apiVersion: v1, type: postrenderer/v1, name: kustomize, version: 0.0.0, runtime: subprocess, runtimeConfig: {platformCommand: [{command: %q}]}}", renderer)})
		renderer = "kustomize"
	}
	values, _ := json.Marshal(decodeObjects(r.t, r.file())[0].Field("spec", "values"))
	result := r.plain.WithStdin(string(values)).Run("upgrade", "--install", "web", r.chart, "--values", "-", "--post-renderer", renderer)
	said, _ := os.ReadFile(errorsFile)
	result.Stderr += string(said)
	return result
}

func expectResult(t *testing.T, result harness.Result, status int, texts ...string) {
	t.Helper()
	if result.ExitCode != status {
		t.Fatalf("want status %d: %v", status, result)
	}
	expectText(t, result.Stderr, texts...)
}

func TestFluxSwitchesKindInTwoCommitsAndStopsWhenStale(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := newSwitching(t, version, 3)
		r := fluxRepository{s, t, s.Helm(version)}
		harness.WriteFiles(t, s.helm.Home, map[string]string{"web.yaml": fmt.Sprintf(helmReleaseOf, "{}")})
		expectResult(t, r.push(), 0)
		s.traffic = s.WatchTraffic("web", 3)

		expectResult(t, r.export("--write"), 0, "restarts the pods of Deployment/web")
		expectResult(t, r.push(), 0)
		s.AwaitRollout("Deployment", "web", 3)
		s.expect("Deployment", 3, 3)
		expectText(t, s.Kubectl().Must("get", "pdb", "-o", "name"), "/web")

		for values, cause := range map[string]string{
			"{apps: [site]}":       "ExportTarget.v1.helm-reshape/Deployment/web",
			"{autoscaled: true}":   "has a new autoscaler",
			"{antiAffinity: true}": "/spec/template/spec/affinity",
		} {
			r.setValues(values)
			expectResult(t, r.push(), 1, cause)
		}
		s.expectStatuses("superseded deployed")

		r.setValues("{reshape: {kind: DaemonSet}}")
		expectResult(t, r.export("--check"), 1, "out of date")
		expectResult(t, r.export("--write"), 2, "web: {kind: DaemonSet, handoverFrom: Deployment}")
		expectResult(t, r.export("--no-handover"), 0)

		r.setValues("{reshape: {kind: DaemonSet, handoverFrom: Deployment}}")
		expectResult(t, r.export("--write"), 0, "Commit 1 of 2", "!restarts")
		first := string(r.file())
		r.setValues("{reshape: {kind: DaemonSet}}")
		expectResult(t, r.export("--write"), 2, "two commits") // The first is not committed yet.
		harness.WriteFiles(t, s.helm.Home, map[string]string{"web.yaml": first})
		expectResult(t, r.push(), 0)
		s.AwaitRollout("DaemonSet", "web", 3)
		if moments := s.traffic.Until(6); slices.ContainsFunc(moments, func(m harness.Moment) bool { return m.Ready < 3 }) {
			t.Fatalf("the first commit took the endpoints through %v", moments)
		}

		r.setValues("{reshape: {kind: DaemonSet}}")
		expectResult(t, r.export("--write"), 0, "Commit 2 of 2", "!restarts")
		expectResult(t, r.push(), 0)
		s.expect("DaemonSet", 3, 3)
		expectText(t, s.Kubectl().Must("get", "pdb", "-o", "name"), "!web")

		r.setValues("{image: next, reshape: {kind: DaemonSet}}")
		expectResult(t, r.export("--check"), 0)
		expectResult(t, r.push(), 0)
		expectText(t, s.AwaitRollout("DaemonSet", "web", 3)[0].Spec.Containers[0].Image, "next")
	})
}

func TestFluxManualGivesAValidHelmRelease(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 0)
	controller := harness.NewCommand(t, harness.Tool(t, "flux", "flux")).Must("install", "--export", "--components=helm-controller")
	crd, _ := kubetest.Find(decodeObjects(t, []byte(controller)), "CustomResourceDefinition/helmreleases.helm.toolkit.fluxcd.io")
	definition, _ := crd.MarshalJSON()
	ns.Kubectl().WithStdin(string(definition)).Must("apply", "--server-side", "-f", "-")
	ns.Kubectl().WithStdin(string(definition)).Must("wait", "--for=condition=Established", "-f", "-")

	helm := withPlugin(t, harness.NewHelm(t, harness.Helm4))
	chartInHome(t, helm)
	harness.WriteFiles(t, helm.Home, map[string]string{"real/web.yaml": docBlocks(t, "flux.md", "## Export a release", "yaml")[0]})
	exported := shellWith(helm).Must("-ec", "chmod 640 real/web.yaml; ln -s real/web.yaml .\n"+docBlocks(t, "flux.md", "## Export a release", "sh")[0]+
		`test -L web.yaml; test "$(stat -c %a real/web.yaml) $(ls -A real)" = "640 web.yaml"; cat web.yaml`)
	expectText(t, exported, "PodDisruptionBudget/web")
	create := []string{"create", "--dry-run=server", "--validate=strict", "-f", "-", "-o", "json"}
	stored := decodeObjects(t, []byte(ns.Kubectl().WithStdin(exported).Must(create...)))[0]
	if fields := kubetest.Differences(stored.Field("spec", "postRenderers"), decodeObjects(t, []byte(exported))[0].Field("spec", "postRenderers")); fields != nil {
		t.Errorf("the server changes %v", fields)
	}
	ns.Kubectl().WithStdin(strings.Replace(exported, "target:", "targets:", 1)).MustFail("unknown field", create...)
}

func TestFluxRendersAsTheHelmReleaseSays(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		chart := harness.Chart(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: "{{ .Release.Name }}-in-{{ .Release.Namespace }}-{{ .Values.suffix }}"},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}}`)
		export := func(values, schema string, flags ...string) harness.Result {
			harness.WriteFiles(t, chart, map[string]string{"values.schema.json": schema})
			harness.WriteFiles(t, helm.Home, map[string]string{"more.yaml": "suffix: blue",
				"web.yaml": fmt.Sprintf(helmReleaseOf, values) + "  targetNamespace: shop\n  valuesFrom: [{kind: Secret, name: more}]\n"})
			return helm.Run(append([]string{"reshape", "flux", "web.yaml", "--chart", chart}, flags...)...)
		}
		const (
			daemonSet  = "{reshape: {kind: DaemonSet}}"
			closed     = `{"additionalProperties": false, "properties": {"suffix": {}}}`
			openGlobal = `{"additionalProperties": false, "properties": {"suffix": {}, "global": {}}}`
		)
		expectResult(t, export(daemonSet, "{}"), 2, "Secret/more: was not supplied")
		expectResult(t, export(daemonSet, "{}", "--set", "a=b"), 2, "--set is not a flag")
		expectResult(t, export(daemonSet, openGlobal, "-f", "more.yaml"), 2, "move it to global.reshape")
		expectResult(t, export(daemonSet, closed, "-f", "more.yaml"), 2, "set disableSchemaValidation")
		for values, schema := range map[string]string{
			"{global: " + daemonSet + "}": openGlobal,
			daemonSet + "\n  install: {disableSchemaValidation: true}\n  upgrade: {disableSchemaValidation: true}": closed,
		} {
			result := export(values, schema, "-f", "more.yaml")
			expectResult(t, result, 0, "for a first install")
			expectText(t, result.Stdout, "-> DaemonSet/shop-web-in-shop-blue")
		}
	})
}

// Flux runs the hooks, so the Helm that makes the export has no say in which of them it reaches.
func TestFluxGivesHooksPodDefaults(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		chart := harness.Chart(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}`)
		harness.WriteFiles(t, helm.Home, map[string]string{"web.yaml": fmt.Sprintf(helmReleaseOf, "{reshape: {podDefaults: {spec: {priorityClassName: standard}}}}")})
		expectText(t, helm.Must("reshape", "flux", "web.yaml", "--chart", chart), "Job/migrate", "/priorityClassName, value: standard")
	})
}

func TestFluxTakesNoOtherVersionOfTheChart(t *testing.T) {
	t.Parallel()
	helm := withPlugin(t, harness.NewHelm(t, harness.Helm4))
	chart := harness.Chart(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}")
	const source = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: web}, spec: {ref: {semver: '%s'}}}"
	harness.WriteFiles(t, helm.Home, map[string]string{
		"web.yaml": fmt.Sprintf(helmReleaseOf, "{}"), "old.yaml": fmt.Sprintf(source, "<99.0.0"), "new.yaml": fmt.Sprintf(source, "99.0.0"),
	})
	check := func(flags ...string) harness.Result {
		return helm.Run(append([]string{"reshape", "flux", "web.yaml", "--check", "--chart"}, flags...)...)
	}
	expectResult(t, check(chart, "-f", "old.yaml"), 0)
	expectResult(t, check(chart, "-f", "new.yaml"), 2, "but Flux installs 99.0.0")
	expectResult(t, check("charts/web"), 2, "give --version")
}

func TestFluxTakesWhatIsCommittedToRun(t *testing.T) {
	t.Parallel()
	helm := withPlugin(t, harness.NewHelm(t, harness.Helm4))
	chartInHome(t, helm)
	harness.WriteFiles(t, helm.Home, map[string]string{"real/web.yaml": fmt.Sprintf(helmReleaseOf, "{}\n  upgrade: {preserveValues: true}")})
	shellWith(helm).Must("-ec", "ln -s real/web.yaml .; git init -q; git add web.yaml real; git -c user.name=test -c user.email=test@example.com commit -qm first")
	harness.WriteFiles(t, helm.Home, map[string]string{"real/web.yaml": fmt.Sprintf(helmReleaseOf, "{reshape: {kind: DaemonSet}}")})
	for _, file := range []string{"real/web.yaml", "web.yaml"} {
		expectResult(t, helm.Run("reshape", "flux", file, "--chart", "./chart"), 2, "pass --no-handover")
	}

	// With no export left to write, the kind would still go back.
	shellWith(helm).Must("-ec", "helm reshape flux web.yaml --chart ./chart --write --no-handover; git -c user.name=test -c user.email=test@example.com commit -qam second")
	harness.WriteFiles(t, helm.Home, map[string]string{"real/web.yaml": fmt.Sprintf(helmReleaseOf, "{reshape: {skip: true, tests: {isolate: false}}}")})
	expectResult(t, helm.Run("reshape", "flux", "web.yaml", "--chart", "./chart", "--write"), 2, "handoverFrom: DaemonSet")
}

func TestFluxExportsTheCorpus(t *testing.T) {
	t.Parallel()
	for _, file := range corpusFiles(t, "rendered/*.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			manifests, objects := readObjects(t, file)
			exportAndCompare(t, "defaults", manifests, objects)
			if i := slices.IndexFunc(objects, func(o kubetest.Object) bool { return otherKind[o.GetKind()] != "" && !o.IsHook() }); i >= 0 {
				exportAndCompare(t, "converted", manifests, objects, kindSetting(objects[i], otherKind[objects[i].GetKind()]), allowRefusals)
			}
		})
	}
}

// exportAndCompare accepts a refusal only of a chart that the kustomize program cannot read either.
func exportAndCompare(t *testing.T, run string, manifests []byte, objects []kubetest.Object, set ...string) {
	kustomize := func(helmRelease []byte) harness.Result {
		return harness.NewCommand(t, kustomizeScript(t, helmRelease)).WithStdin(string(manifests)).Run()
	}
	unpatched := func() harness.Result {
		return kustomize(fmt.Appendf(nil, helmReleaseOf, "{}\n  postRenderers: [{kustomize: {}}]"))
	}
	input := rules.Input{Manifests: [][]byte{manifests}, Values: settings.Arguments{Set: set}.Values(), HooksKnown: true, Cluster: &release.Cluster{Namespace: "demo"}}
	empty := fmt.Appendf(nil, helmReleaseOf, "{}")
	h, err := flux.Parse(empty, "")
	if err != nil {
		t.Fatal(err)
	}
	export, err := h.Export(input, manifests)
	if err != nil {
		if t.Logf("%s: refused: %v", run, err); unpatched().ExitCode == 0 {
			t.Fail()
		}
		return
	}
	t.Logf("%s: %d bytes", run, len(export.File)-len(empty))
	for _, o := range objects {
		for _, key := range []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"} {
			if value := o.GetLabels()[key]; strings.Contains(value, ".") && strings.Contains(string(export.File), value) {
				t.Errorf("%s: the export holds %s: %s", run, key, value)
			}
		}
	}
	result := kustomize(export.File)
	expectResult(t, result, 0)
	got, want := decodeObjects(t, []byte(result.Stdout)), decodeObjects(t, rules.Run(input).Release.Bytes(0))
	if len(got) != len(want) {
		t.Fatalf("%s: got %v, want %v", run, got, want)
	}
	for _, w := range want {
		fields := differencesFrom(got, w)
		if original, existed := w.Before(objects); fields != nil && existed &&
			slices.Equal(fields, differencesFrom(decodeObjects(t, []byte(unpatched().Stdout)), original)) {
			t.Logf("%s: kustomize respells %v of %s with no patch too", run, fields, w)
		} else if fields != nil {
			t.Errorf("%s: %s differs in %v", run, w, fields)
		}
	}
}

// differencesFrom overlooks an empty map of annotations, which kustomize always drops.
func differencesFrom(objects []kubetest.Object, want kubetest.Object) []string {
	i := slices.IndexFunc(objects, func(o kubetest.Object) bool {
		return o.String() == want.String() && o.GetNamespace() == want.GetNamespace() && o.GetAPIVersion() == want.GetAPIVersion()
	})
	if i < 0 {
		return []string{"being there"}
	}
	for _, o := range []kubetest.Object{objects[i], want} {
		if annotations, _ := o.Field("metadata", "annotations").(map[string]any); len(annotations) == 0 {
			o.SetAnnotations(nil)
		}
	}
	return kubetest.Differences(objects[i].Object, want.Object)
}
