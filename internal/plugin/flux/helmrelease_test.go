package flux_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
)

const ownPostRenderer = `  postRenderers:
  # Ours.
  - kustomize:
      images: [{name: app, newName: mirror/app}] # the mirror
      patches:
      - target: {kind: Deployment}
        patch: |
          # One is enough.
          - {op: replace, path: /spec/replicas, value: 1}
`

func TestOnlyTheExportChangesInTheFile(t *testing.T) {
	const before, after = "# A comment\n---\nkind:   Other # odd\n---\n", "\n# The end\n---\n{kind: Last}"
	for name, file := range map[string]string{
		"documents":      before + helmRelease("{kind: DaemonSet}") + after,
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(before+helmRelease("{kind: DaemonSet}")+after, "\n", "\r\n"),
		"own":            header + "spec:\n" + ownPostRenderer + "  # Values\n  values:\n    reshape: {kind: DaemonSet}\n",
		"anchors":        strings.Replace(header, "name: web", "name: &app web", 1) + "spec:\n  values:\n    name: *app\n# off: true\n    a: &a {b: 1}\n    c: {<<: *a}\n    reshape: {kind: DaemonSet}\n\n# The end\n",
		"own with alias": strings.Replace(header, "name: web", "name: &app web", 1) + "spec:\n" + strings.Replace(ownPostRenderer, "Deployment}", "Deployment, name: *app}", 1) + "  values:\n    reshape: {kind: DaemonSet}\n",
		"open scalar":    header + "spec:\n  values:\n    reshape: {kind: DaemonSet}\n    text: |\n      no newline",
		"block scalar":   header + "spec:\n    values:\n        reshape: {kind: DaemonSet}\n        text: |+\n            # kept\n\nstatus: {}\n",
	} {
		t.Run(name, func(t *testing.T) {
			exported := export(t, file, chart)
			head := len(file)
			for !strings.HasPrefix(exported, file[:head]) || head < len(file) && file[head-1] != '\n' {
				head--
			}
			if !strings.HasSuffix(exported, file[head:]) || !strings.Contains(exported, "DaemonSet/web") || strings.Contains(file, "\r") && strings.Count(exported, "\n") != strings.Count(exported, "\r\n") {
				t.Errorf("got %q", exported)
			}
			if strings.HasSuffix(file, "newline") && !strings.HasSuffix(exported, "newline") {
				t.Errorf("the text has gained a newline: %q", exported)
			}
			for _, settings := range []string{"{kind: StatefulSet}", "{skip: true, tests: {isolate: false}}"} {
				change := strings.NewReplacer("reshape: {kind: DaemonSet}", "reshape: "+settings).Replace
				if again, fresh := export(t, change(exported), chart), export(t, change(file), chart); again != fresh {
					t.Errorf("over an export:\n%s\nwith none:\n%s", again, fresh)
				}
			}
		})
	}
}

func TestFileOfAnyStyle(t *testing.T) {
	for _, file := range []string{
		`{"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "web"}, "spec": {}}`,
		header + "spec: {interval: 5m, postRenderers: []}",
		header + "spec:\n  postRenderers:\n  interval: 5m",
		header + "spec:\n  postRenderers: [] # none\n  interval: 5m",
		header + "spec:\n  postRenderers: [{kustomize: {}}]\n  values: {a: b}",
		header + "common: &common {interval: 5m}\nspec:\n  values: {a: b}\n  <<: *common\n",
		header + "spec:\n  postRenderers: &own\n  - kustomize: {}\n  values: {text: *own}\n",
	} {
		exported := export(t, file, chart)
		expectTheRulesResult(t, exported, chart)
		if valuesOf := func(file string) any { return must(flux.Parse([]byte(file), "")).Spec.Values }; !reflect.DeepEqual(valuesOf(exported), valuesOf(file)) {
			t.Errorf("the values have changed:\n%s", exported)
		}
	}
}

func TestOwnPostRenderersKeepTheirPlace(t *testing.T) {
	const later = "  - kustomize:\n      patches: [{target: {kind: DaemonSet}, patch: '- {op: add, path: /spec/minReadySeconds, value: 7}'}]\n"
	file := export(t, header+"spec:\n  values: {reshape: {}}\n"+ownPostRenderer, chart)
	if strings.Contains(file, "PodDisruptionBudget/web") {
		t.Errorf("the rules did not see the one replica:\n%s", file)
	}
	file = export(t, strings.Replace(file, "reshape: {}", "reshape: {kind: DaemonSet}", 1)+later, chart)
	if result := string(must(apply(file, chart))); !strings.HasSuffix(file, later) || !strings.Contains(result, "minReadySeconds: 7") || !strings.Contains(result, "mirror/app") {
		t.Errorf("%s\ngives:\n%s", file, result)
	}
	const checks = "  - kustomize:\n      patches:\n        - patch:"
	if between := strings.Replace(strings.TrimSuffix(file, later), checks, later+checks, 1); export(t, between, chart) != file {
		t.Errorf("an entry inside the export is not moved after it:\n%s", between)
	}
	_, err := tryExport(strings.TrimSuffix(file, later)+"        - patch: mine\n", chart)
	expectError(t, err, "both exported patches and your own")
}

func TestReleaseNameAndNamespace(t *testing.T) {
	for spec, want := range map[string]string{
		"suspend: false":                             "demo web",
		"targetNamespace: shop":                      "shop shop-web",
		"targetNamespace: shop\n  releaseName: site": "shop site",
		"releaseName: release-name-with-very-long-name-which-is-longer-than-53-characters": "demo release-name-with-very-long-name-which-i-788ca0d0d7b0",
	} {
		if h := must(flux.Parse([]byte(helmRelease("{}", spec)), "")); h.Namespace()+" "+h.ReleaseName() != want {
			t.Errorf("%s: %s in %s, want %s", spec, h.ReleaseName(), h.Namespace(), want)
		}
	}
}

func TestValues(t *testing.T) {
	const (
		configMap = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {values.yaml: 'a: {b: 1, c: 1}', count: '3', quoted: '\"3\"', list: 'x,{y}'}}\n"
		secret    = "{apiVersion: v1, kind: Secret, metadata: {name: two}, data: {values.yaml: YToge2I6IDJ9}}"
		one, two  = "{kind: ConfigMap, name: one}", "{kind: Secret, name: two}"
	)
	at := func(key, path string) string {
		return "{kind: ConfigMap, name: one, valuesKey: " + key + ", targetPath: " + path + "}"
	}
	for _, c := range []struct {
		spec      string
		files     []string
		want, err string
	}{
		{spec: "valuesFrom: [" + one + ", " + two + "]", files: []string{secret}, want: "a: {b: 2, c: 1}"},
		{spec: "valuesFrom: [" + two + ", " + one + "], values: {a: {c: 9}}", files: []string{"a: {b: 2, d: 2}"}, want: "a: {b: 1, c: 9, d: 2}"},
		{spec: "valuesFrom: [" + at("count", "a.b") + ", " + at("quoted", "c") + ", " + at("count", "d") + "], values: {a: {b: 9}, d: 9}", want: "{a: {b: 3}, c: '3', d: 9}"},
		{spec: "valuesFrom: [" + at("list", "a, literal: true") + ", " + at("absent", "b, optional: true") + "]", want: "a: 'x,{y}'"},
		{spec: "valuesFrom: [{kind: Secret, name: two, targetPath: a, optional: true}], values: {b: 1}", files: []string{""}, want: "b: 1"},
		{spec: "chart: {spec: {chart: app, sourceRef: {kind: GitRepository}, valuesFiles: [./app/values.yaml, more.yaml]}}, valuesFrom: [" + one + "]", files: []string{"a: {b: 0, d: 0}"}, want: "a: {b: 1, c: 1, d: 0}"},
		{spec: "valuesFrom: [" + one + ", " + two + "]", err: "spec.valuesFrom[1], Secret/two: was not supplied"},
		{spec: "valuesFrom: [{kind: Secret, name: two, optional: true}]", err: "was not supplied"},
		{spec: "valuesFrom: [" + two + "]", files: []string{strings.Replace(secret, "data:", "sops: {mac: x}, data:", 1)}, err: "was not supplied"},
		{spec: "valuesFrom: [" + at("absent", "a") + "]", err: "has no key absent"},
		{spec: "valuesFrom: [" + one + "]", files: []string{"a: 1"}, err: "stands for no entry"},
		{spec: "chart: {spec: {valuesFiles: [values.yaml, more.yaml]}}", err: "more.yaml: was not supplied"},
		{spec: "chart: {spec: {chart: app, sourceRef: {kind: GitRepository}, valuesFiles: [prod/values.yaml]}}", err: "list app/values.yaml first"},
		{spec: "chart: {spec: {chart: app, sourceRef: {kind: HelmRepository}, valuesFiles: [prod/values.yaml]}}", err: "list values.yaml first"},
		{spec: "valuesFrom: [{kind: Secret, name: two, targetPath: a}]", files: []string{"sword,fish"}, err: "Secret/two: cannot be set at a"},
		{spec: "chart: {spec: {valuesFiles: [more.yaml]}}", err: "list values.yaml first"},
	} {
		var files []flux.File
		for _, content := range c.files {
			files = append(files, flux.File{Name: "given.yaml", Content: []byte(content)})
		}
		values, err := must(flux.Parse([]byte(header+"spec: {"+c.spec+"}\n"+configMap), "")).Values(files)
		if c.err != "" {
			expectError(t, err, c.err)
		} else if err != nil || !reflect.DeepEqual(must(settings.ParseValues(values)), must(settings.ParseValues([]byte(c.want)))) {
			t.Errorf("%s: %s, %v; want %s", c.spec, values, err, c.want)
		}
	}
}

func TestSecretValuesStayOutOfTheExport(t *testing.T) {
	from := func(settings string) string {
		return helmRelease(settings, "valuesFrom: [{kind: Secret, name: values}]")
	}
	for _, settings := range []string{
		containerSetting("{name: app, env: [{name: TOKEN, value: swordfish-7}]}"),
		"{podTemplate: {spec: {volumes: [{name: a, csi: {driver: b, volumeAttributes: {token: swordfish-7}}}]}}}",
		"{podTemplate: {metadata: {annotations: {name: swordfish-7}}}}",
		"{patches: [{target: {kind: PodDisruptionBudget}, patch: '{kind: Any, metadata: {name: any, annotations: {a: swordfish-7}}}'}]}",
	} {
		_, err := tryExport(from("{}"), chart, flux.File{Content: []byte("{token: swordfish-7, reshape: " + settings + "}")})
		expectError(t, err, "would show a text that a Secret holds")
	}

	// What an edit replaces is not quoted either.
	for secret, rendered := range map[string]string{"s3cret": "s3cret", "20240229": "20240229", "swordfish": "c3dvcmRmaXNo"} {
		manifests := strings.Replace(chart, "args: [sh,", "args: [--key="+rendered+",", 1)
		exported := must(tryExport(from(containerSetting("{name: app, args: [serve]}")), manifests, flux.File{Content: []byte("key: " + secret)}))
		if strings.Contains(string(exported.File), rendered) {
			t.Errorf("%s is in:\n%s", rendered, exported.File)
		}
	}

	// A Secret may hold all the values, and so names and words that the rules write too.
	words := flux.File{Content: []byte("words: [Deployment, StatefulSet, Parallel, web-headless, kubernetes.io/hostname, AlwaysAllow, controller-revision-hash, DoesNotExist, PodDisruptionBudget, RollingUpdate, policy/v1]")}
	for _, settings := range []string{"{}", "{kind: statefulset, handoverFrom: deployment}", "{kind: daemonset, handoverFrom: deployment}", "{antiAffinity: {mode: required}}"} {
		if got, want := must(tryExport(from(settings), chart, words)).File, must(tryExport(from(settings), chart, flux.File{})).File; string(got) != string(want) {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestChartVersion(t *testing.T) {
	const ref = "chartRef: {kind: OCIRepository, name: web}"
	source := func(ref string) string {
		return "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: web}, spec: {ref: " + ref + "}}\n"
	}
	for _, c := range []struct{ spec, sameFile, otherFile, want string }{
		{spec: "chart: {spec: {version: 1.x, sourceRef: {kind: HelmRepository}}}", want: "1.x true"},
		{spec: "chart: {spec: {version: 1.x, sourceRef: {kind: GitRepository}}}", want: " true"},
		{spec: ref, want: " false"},
		{spec: ref, sameFile: source("{tag: 1.2.3_4}"), want: "1.2.3+4 true"},
		{spec: ref, otherFile: source("{tag: 1.2.3, semver: 2.x}"), want: "2.x true"},
		{spec: ref, sameFile: source("{tag: 1.2.3, digest: sha256:0}"), want: " false"},
	} {
		version, known := must(flux.Parse([]byte(helmRelease("{}", c.spec)+c.sameFile), "")).ChartVersion([]flux.File{{Content: []byte(c.otherFile)}})
		if got := fmt.Sprint(version, " ", known); got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}
