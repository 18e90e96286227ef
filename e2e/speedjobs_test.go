//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

// speedJob is one job for helm-reshape and, where files has job.yq, the nearest that yq and kustomize can do.
// The peers are spared the decisions: they convert one workload, and blindly place and budget the rest.
type speedJob struct {
	args, carrier string
	files         map[string]string
}

const yqConvert = `
(select(.kind == "Deployment" and .metadata.name == %q) |= (.kind = "DaemonSet" | del(.spec.replicas, .spec.strategy))) |
(select(.kind == "Deployment" or .kind == "StatefulSet") |=
  .spec.template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution =
    [{"weight": 70, "podAffinityTerm": {"topologyKey": "kubernetes.io/hostname", "labelSelector": .spec.selector}}]) |
%s
(., (select(.kind == "Deployment" or .kind == "StatefulSet") |
  {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": .metadata.name},
   "spec": {"maxUnavailable": 1, "selector": .spec.selector}} | split_doc))`

const (
	yqEachPod  = `(select(.kind == "Deployment" or .kind == "StatefulSet" or .kind == "DaemonSet").spec.template.spec |= `
	yqPatch    = yqEachPod + `.priorityClassName = "high") |`
	yqOverride = yqEachPod + `(.priorityClassName = "high" | .containers[].env += [{"name": "A", "value": "b"}])) |`
)

func speedJobs(b *testing.B, objects []kubetest.Object) []speedJob {
	converted := firstToConvert(b, objects)
	text := func(value any) string {
		encoded, err := json.Marshal(value)
		if err != nil {
			b.Fatal(err)
		}
		return string(encoded)
	}
	patch := func(kind, name, operations string) string {
		return fmt.Sprintf("- {target: {kind: %q, name: %q}, patch: %q}\n", kind, name, "["+operations+"]")
	}
	patches, budgets := patch("Deployment", converted.GetName(), `{"op": "replace", "path": "/kind", "value": "DaemonSet"}`), ""
	for _, o := range objects {
		if kind := o.GetKind(); (kind == "Deployment" || kind == "StatefulSet") && o != converted {
			selector := text(o.Field("spec", "selector"))
			patches += patch(kind, o.GetName(), `{"op": "add", "path": "/spec/template/spec/affinity", "value": {"podAntiAffinity":
				{"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 70, "podAffinityTerm":
				{"topologyKey": "kubernetes.io/hostname", "labelSelector": `+selector+`}}]}}}`)
			budgets += fmt.Sprintf("---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s-%s}, spec: {maxUnavailable: 1, selector: %s}}\n",
				o.GetName(), strings.ToLower(kind), selector)
		}
	}
	priority := patch("Deployment|StatefulSet|DaemonSet", ".*", `{"op": "add", "path": "/spec/template/spec/priorityClassName", "value": "high"}`)
	files := func(yqMore, patchesMore, values string) map[string]string {
		return map[string]string{
			"job.yq": fmt.Sprintf(yqConvert, converted.GetName(), yqMore), "budgets.yaml": budgets, "values.yaml": values,
			"kustomization.yaml": "resources: [all.yaml, budgets.yaml]\npatches:\n" + patches + patchesMore,
		}
	}
	// The defaults would spare most workloads, so the settings ask for all that the peers do.
	common := "--set reshape.pdb.enabled=true,reshape.antiAffinity.mode=preferred," + allowRefusals
	convert := common + "," + kindSetting(converted, "DaemonSet")
	withValues := convert + " -f DIR/values.yaml"
	carried := text(map[string]any{"reshape": map[string]any{"workloads": map[string]any{converted.String(): map[string]any{"kind": "DaemonSet"}}}})
	const override = `{spec: {priorityClassName: high, containers: [{name: "*", env: [{name: A, value: %s}]}]}}`
	// In the order of the table's columns.
	return []speedJob{
		{args: convert, files: files("", "", "")},
		{args: withValues, files: files(yqOverride, priority, "reshape: {podTemplate: "+fmt.Sprintf(override, "b")+"}")},
		{args: withValues, files: files(yqPatch, priority, "reshape:\n  patches:\n  "+priority)},
		{args: withValues, files: map[string]string{"values.yaml": fmt.Sprintf("reshape: {podTemplateTpl: %q}", fmt.Sprintf(override, "{{ .Name | quote }}"))}},
		{args: common, carrier: "apiVersion: helm-reshape/v1\nkind: a carrier\nvalues: " + text(carried) + "\n"},
		{args: "explain " + convert},
		{args: "check " + convert},
	}
}
