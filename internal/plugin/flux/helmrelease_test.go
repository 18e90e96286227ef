package flux_test

import (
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
		"block scalar":   header + "spec:\n    values:\n        reshape: {kind: DaemonSet}\n        text: |+\n            # kept\n\nstatus: {}\n",
	} {
		t.Run(name, func(t *testing.T) {
			exported := export(t, file, chart)
			head := len(file)
			for !strings.HasPrefix(exported, file[:head]) {
				head--
			}
			if !strings.HasSuffix(exported, file[head:]) || !strings.Contains(exported, "DaemonSet/web") || strings.Contains(file, "\r") && strings.Count(exported, "\n") != strings.Count(exported, "\r\n") {
				t.Errorf("got %q", exported)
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
		header + "spec:\n  values:\n    text: |\n      no newline",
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
		{spec: "chart: {spec: {valuesFiles: [./app/values.yaml, more.yaml]}}, valuesFrom: [" + one + "]", files: []string{"a: {b: 0, d: 0}"}, want: "a: {b: 1, c: 1, d: 0}"},
		{spec: "valuesFrom: [" + one + ", " + two + "]", err: "spec.valuesFrom[1], Secret/two: was not supplied"},
		{spec: "valuesFrom: [{kind: Secret, name: two, optional: true}]", err: "was not supplied"},
		{spec: "valuesFrom: [" + two + "]", files: []string{strings.Replace(secret, "data:", "sops: {mac: x}, data:", 1)}, err: "was not supplied"},
		{spec: "valuesFrom: [" + at("absent", "a") + "]", err: "has no key absent"},
		{spec: "valuesFrom: [" + one + "]", files: []string{"a: 1"}, err: "stands for no entry"},
		{spec: "chart: {spec: {valuesFiles: [values.yaml, more.yaml]}}", err: "more.yaml: was not supplied"},
		{spec: "chart: {spec: {valuesFiles: [more.yaml]}}", err: "list that file first"},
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
	file := helmRelease("{}", "valuesFrom: [{kind: Secret, name: values}]")
	_, err := tryExport(file, chart, flux.File{Content: []byte("reshape: " + containerSetting("{name: app, env: [{name: TOKEN, value: swordfish-7}]}"))})
	expectError(t, err, "would show a text that a Secret holds")
}
