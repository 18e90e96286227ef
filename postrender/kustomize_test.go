package postrender_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/postrender"
)

const patchedRelease = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}, annotations: {owner: shop}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: a, operator: Exists}]
      containers:
      - name: app
        image: app
        args: [one, two]
        env: [{name: A, value: a}, {name: B, value: b}]
        ports: [{containerPort: 53, protocol: TCP}]
      - {name: proxy, image: proxy}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {mode: slow, size: small}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-dashboard, namespace: other}
data: {mode: slow}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: web}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: web}
spec: {parts: [{name: a}, {name: b}], size: 1}
`

// outcome is the objects by Kind/name, or nil after an error.
type outcome map[string]kubetest.Object

func outcomeOf(t *testing.T, manifests []byte) outcome {
	objects, err := kubetest.Decode(manifests)
	if err != nil {
		t.Fatal(err)
	}
	result := outcome{}
	for _, o := range objects {
		result[o.String()] = o
	}
	return result
}

// patchBothWays applies one entry of `patches`, whose patch is written as a value and not as text.
func patchBothWays(t *testing.T, entryText string) (ours, kustomizes outcome) {
	var entry map[string]any
	if err := yaml.Unmarshal([]byte(entryText), &entry); err != nil {
		t.Fatal(err)
	}
	patch, _ := json.Marshal(entry["patch"])
	entry["patch"] = string(patch)

	renderer := postrender.Renderer{Values: map[string]any{"reshape": map[string]any{"skip": true, "patches": []any{entry}}}}
	if result, err := renderer.Render([]byte(patchedRelease)); err == nil {
		ours = outcomeOf(t, result.Bytes())
	}

	files := filesys.MakeFsInMemory()
	kustomization, _ := json.Marshal(map[string]any{"resources": []any{"release.yaml"}, "patches": []any{entry}})
	_, _ = files.WriteFile("/release.yaml", []byte(patchedRelease)), files.WriteFile("/kustomization.yaml", kustomization)
	if resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/"); err == nil {
		manifests, _ := resources.AsYaml()
		kustomizes = outcomeOf(t, manifests)
	}
	return ours, kustomizes
}

const (
	webPatch  = "apiVersion: apps/v1, kind: Deployment, metadata: {name: web}"
	anyPatch  = "kind: Any, metadata: {name: any}"
	labelAll  = "patch: {kind: Any, metadata: {name: any, labels: {patched: sure}}}"
	webTarget = "target: {kind: Deployment}"
	mapTarget = "target: {kind: ConfigMap, name: web}"
)

func podPatch(spec string) string {
	return "{patch: {" + webPatch + ", spec: {template: {spec: " + spec + "}}}}"
}

func TestPatchesAgreeWithKustomize(t *testing.T) {
	unpatched := outcomeOf(t, []byte(patchedRelease))
	for _, entry := range []string{
		"{target: {kind: ConfigMap}, " + labelAll + "}",
		"{target: {name: web}, " + labelAll + "}",
		"{target: {name: 'web-.*|none', kind: 'Config.*'}, " + labelAll + "}",
		"{target: {group: apps, version: v1}, " + labelAll + "}",
		"{target: {labelSelector: 'tier in (front, back)'}, " + labelAll + "}",
		"{target: {annotationSelector: '!owner'}, " + labelAll + "}",
		"{target: {namespace: other}, " + labelAll + "}",
		"{target: {namespace: '.*'}, " + labelAll + "}",
		"{target: {namespace: other}, patch: {" + anyPatch + ", $patch: delete}}",
		"{" + mapTarget + ", patch: {" + anyPatch + ", data: {mode: fast, size: null}}}",
		"{" + mapTarget + ", patch: {" + anyPatch + ", data: {$patch: replace, only: this}}}",
		"{target: {kind: Widget}, patch: {" + anyPatch + ", spec: {parts: [{name: c}]}}}",
		podPatch("{containers: [{name: app, args: [three], env: [{name: A, value: z}]}]}"),
		podPatch("{containers: [{name: app, env: [{name: A, $patch: delete}]}]}"),
		podPatch("{containers: [{name: app, env: [{$patch: replace}, {name: C}]}]}"),
		podPatch("{containers: [{name: proxy, $patch: delete}]}"),
		podPatch("{tolerations: [{key: b, operator: Exists}]}"),
		"{" + mapTarget + ", patch: [{op: add, path: /data/a~1b, value: c}, {op: remove, path: /data/size}, {op: replace, path: /data/mode, value: fast}]}",
		"{" + mapTarget + ", patch: [{op: test, path: /data/mode, value: slow}, {op: copy, from: /data/mode, path: /data/was}, {op: move, from: /data/size, path: /data/s}]}",
		"{" + mapTarget + ", patch: [{op: replace, path: /metadata/name, value: renamed}]}",
		"{" + webTarget + ", patch: [{op: add, path: /spec/template/spec/containers/0/args/-, value: three}, {op: remove, path: /spec/template/spec/containers/-1}]}",
	} {
		if ours, kustomizes := patchBothWays(t, entry); ours == nil || reflect.DeepEqual(ours, unpatched) || !reflect.DeepEqual(ours, kustomizes) {
			t.Errorf("%s\ngave           %v\nkustomize gave %v", entry, ours.text(), kustomizes.text())
		}
	}
	for _, entry := range []string{
		"{" + mapTarget + ", patch: [{op: remove, path: /data/absent}]}",
		"{" + mapTarget + ", patch: [{op: add, path: /absent/key, value: a}]}",
		"{" + mapTarget + ", patch: [{op: test, path: /data/mode, value: fast}]}",
		"{patch: [{op: remove, path: /data}]}",
		"{patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: absent}}}",
	} {
		if ours, kustomizes := patchBothWays(t, entry); ours != nil || kustomizes != nil {
			t.Errorf("%s\ngave           %v\nkustomize gave %v, want two errors", entry, ours.text(), kustomizes.text())
		}
	}
}

// These are the rows of the table in docs/overrides.md.
func TestPatchesDifferFromKustomizeAsDocumented(t *testing.T) {
	const weFail, kustomizeFails, resultsDiffer = "only we fail", "only kustomize fails", "the results differ"
	for entry, want := range map[string]string{
		"{target: {name: absent}, " + labelAll + "}":                                                     weFail,
		podPatch("{hostNetwrok: true}"):                                                                  weFail,
		podPatch("{containers: [{name: ap, args: [three]}]}"):                                            weFail,
		"{" + mapTarget + ", patch: [{op: replace, path: /data/absent, value: a}]}":                      weFail,
		"{" + mapTarget + ", options: {allowNameChange: true}, patch: {" + anyPatch + "}}":               weFail,
		"{patch: {kind: Deployment, metadata: {name: web}, spec: {paused: true}}}":                       kustomizeFails,
		"{patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: web-dashboard}, data: {a: b}}}":      kustomizeFails,
		"{target: {kind: configmap}, " + labelAll + "}":                                                  resultsDiffer,
		"{target: {namespace: default}, " + labelAll + "}":                                               weFail,
		podPatch("{containers: [{name: app, env: [{name: C}]}]}"):                                        resultsDiffer,
		podPatch("{containers: [{name: '*', args: [three]}]}"):                                           resultsDiffer,
		podPatch("{containers: [{name: app, env: [{name: A, valueFrom: {fieldRef: {fieldPath: x}}}]}]}"): resultsDiffer,
	} {
		got := "they agree"
		switch ours, kustomizes := patchBothWays(t, entry); {
		case reflect.DeepEqual(ours, kustomizes):
		case ours == nil:
			got = weFail
		case kustomizes == nil:
			got = kustomizeFails
		default:
			got = resultsDiffer
		}
		if got != want {
			t.Errorf("%s: %s, want that %s", entry, got, want)
		}
	}
}

func (o outcome) text() string {
	text, _ := json.Marshal(o)
	return string(text)
}
