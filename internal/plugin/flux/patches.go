package flux

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// watchedFields are the kinds that decide what a workload needs, each with the field of spec that names the workload.
var watchedFields = map[string]string{
	"HorizontalPodAutoscaler": release.ScaleTarget, "ScaledObject": release.ScaleTarget, "PodDisruptionBudget": "selector",
}

// postRenderers writes the changes as two runs of kustomize.
//
// A patch cannot add an object, and is silent if its target is missing. So the first run turns each target into
// a list of the edited object, the added ones and a marker. The second run flattens those lists as it reads them,
// and deletes each marker by a patch with no target, which does fail if its object is missing.
func (h *HelmRelease) postRenderers(changes []*change, objects []*release.Object) ([]PostRenderer, error) {
	var edits, checks []Patch
	var faults []error
	ownText := h.ownText()
	secrets, variables := h.secretsIn(objects, ownText), variablesIn(ownText+"\n"+string(h.values))
	editsRelease := slices.ContainsFunc(changes, func(c *change) bool { return c.from.Hook == "" && c.needsPatch() })
	for _, c := range changes {
		if watched := editsRelease && c.from.Hook == "" && watchedFields[c.from.Kind()] != ""; !watched && !c.needsPatch() {
			continue
		}
		if c.from.APIVersion() == release.CarrierAPIVersion { // Its kind has a comma, on which a JSON patch makes kustomize panic.
			edits = append(edits, Patch{
				Target: &types.Selector{ResId: resid.ResId{Gvk: resid.Gvk{Group: c.from.Group()}, Name: c.from.Name()}},
				Patch:  exportComment + "removes the settings that the reshape subchart renders\n{kind: Any, metadata: {name: any}, $patch: delete}\n",
			})
			continue
		}
		target, name := c.target(objects)
		var marker *yamldoc.Node
		if c.from.Hook == "" || h.Spec.PostRenderStrategy == hooksCombined { // Else Flux may hide the hook.
			marker = yamldoc.NewMap().With("apiVersion", "helm-reshape/v1").With("kind", "ExportTarget").With("metadata", yamldoc.NewMap().With("name", name))
			checks = append(checks, Patch{Patch: exportComment + "fails if the chart has lost this object\n" + oneLine(marker.Clone().With("$patch", "delete")) + "\n"})
		}
		patch := &jsonPatch{secrets: secrets}
		c.testAssumptions(patch)
		c.edit(patch, marker)
		faults = append(faults, c.refusal(patch))
		edits = append(edits, Patch{Target: target, Patch: exportComment + c.summary() + "\n" + escapeVariables(patch.text(), variables)})
	}
	if editsRelease { // Those that the chart has now are lists by then.
		kinds := strings.Join(slices.Sorted(maps.Keys(watchedFields)), "|")
		edits = append(edits, Patch{
			Target: &types.Selector{ResId: resid.ResId{Gvk: resid.Gvk{Kind: kinds}}, AnnotationSelector: "!" + release.HookAnnotation},
			Patch: exportComment + "fails if the chart has gained one of these\n" +
				`- {op: test, path: "/the chart has a new autoscaler or PodDisruptionBudget: run helm reshape flux again", value: true}` + "\n",
		})
	}
	export := []PostRenderer{{Kustomization{Patches: edits}}, {Kustomization{Patches: checks}}}
	return slices.DeleteFunc(export, func(r PostRenderer) bool { return len(r.Kustomize.Patches) == 0 }), errors.Join(faults...)
}

// target names a group or a namespace only where it must, since a Kustomization may move the release to another.
func (c *change) target(all []*release.Object) (target *types.Selector, name string) {
	o, pattern := c.from, strings.ReplaceAll(regexp.QuoteMeta(c.name), `\*`, "[^-]+")
	target = &types.Selector{ResId: resid.ResId{Gvk: resid.Gvk{Kind: regexp.QuoteMeta(o.Kind())}, Name: pattern}}
	for _, other := range all {
		if other.String() == o.String() && other.Group() != o.Group() {
			target.Group = "(" + regexp.QuoteMeta(o.Group()) + ")" // An empty one would match any.
		} else if other.String() == o.String() && other != o {
			target.Namespace = resid.ResId{Namespace: o.Namespace()}.EffectiveNamespace()
		}
	}
	if name = o.Kind() + "/" + c.name; target.Group+target.Namespace != "" {
		name += " of " + o.APIVersion() + " in " + target.Namespace
	}
	return target, name
}

const becomes = " -> "

// summary is for the reviewer, and tells the next export which kinds run.
func (c *change) summary() string {
	var names []string
	for _, o := range slices.Concat(c.into, c.added) {
		names = append(names, word(o.String()))
	}
	if len(names) == 0 {
		names = []string{"nothing"}
	}
	return strings.ReplaceAll(word(c.from.String())+becomes+strings.Join(names, ", "), c.from.Name(), c.name)
}

// testAssumptions covers the fields that no edit touches, but that the edits were made for.
func (c *change) testAssumptions(p *jsonPatch) {
	keys := []string{watchedFields[c.from.Kind()]}
	if kind := release.KindNamed(c.from.Kind()); kind != nil && kind.Reshapable() {
		keys = []string{"selector"}
		// A strategy is fitted to the count.
		if c.replicasSet || slices.ContainsFunc(c.into, func(o *release.Object) bool {
			return o.Kind() != kind.Name || !o.Spec().Get(kind.StrategyKey).Equal(c.from.Spec().Get(kind.StrategyKey))
		}) {
			keys = append(keys, "replicas")
		}
		if slices.ContainsFunc(c.into, func(o *release.Object) bool { return o.Kind() != kind.Name }) {
			keys = append(keys, kind.StrategyKey)
			if kind.HasOrdinals {
				keys = append(keys, "volumeClaimTemplates")
			}
		}
	}
	for _, key := range keys {
		if key != "" && c.from.Spec().Type() == yamldoc.Map {
			p.test("/spec/"+key, c.from.Spec().Get(key))
		}
	}
}

func (c *change) edit(p *jsonPatch, marker *yamldoc.Node) {
	if marker == nil && len(c.into) == 1 {
		p.diff(place{}, c.from.Node, c.into[0].Node)
		return
	}
	items := yamldoc.From([]any{})
	for _, o := range c.into {
		items.Append(yamldoc.NewMap().With("kind", o.Kind()))
	}
	for _, o := range c.added {
		item := items.Append(o.Node)
		item.Get("metadata").Delete("labels", "namespace")
		item.Get("metadata").Prune("annotations")
	}
	if marker != nil {
		items.Append(marker)
	}
	p.set("add", place{edited: "/items"}, items)
	for i, o := range c.into {
		at := place{edited: fmt.Sprint("/items/", i)}
		for _, key := range slices.DeleteFunc(keysOf(c.from.Node, o.Node), func(key string) bool { return key == "kind" }) {
			p.copyAndEdit(at.key(key), c.from.Node.Get(key), o.Node.Get(key))
		}
		// JSON 6902 cannot copy a whole object, so a top-level field that the chart gains would be lost.
		for _, key := range slices.Sorted(maps.Keys(kubeschema.Kind(c.from.APIVersion(), c.from.Kind()).Fields())) {
			if c.from.Node.Get(key) == nil && key != "status" {
				p.test("/"+key, nil)
			}
		}
	}
	for i, o := range c.added {
		at := place{edited: fmt.Sprint("/items/", len(c.into)+i)}.key("metadata")
		for _, key := range []string{"labels", "namespace"} {
			if value := o.Node.Get("metadata", key); value != nil {
				p.copyAndEdit(at.key(key), c.from.Node.Get("metadata", key), value)
			}
		}
	}
	p.set("replace", place{edited: "/kind"}, yamldoc.From(c.from.Kind()+"List"))
}

// copyAndEdit takes a value from the chart's object, so that the patch holds only what differs.
func (p *jsonPatch) copyAndEdit(at place, from, to *yamldoc.Node) {
	if from != nil {
		p.transfer("copy", at.rendered, at.edited)
	}
	p.diff(at, from, to)
}

func (c *change) refusal(p *jsonPatch) error {
	editsData := func(o *release.Object) bool { return isSecret(o) && !maps.Equal(dataOf(o), dataOf(c.from)) }
	switch {
	case slices.ContainsFunc(slices.Concat(c.into, c.added), editsData):
		return fmt.Errorf("%s: an export is committed, so it cannot hold a Secret's data; set that through the chart's values", c.from)
	case len(p.leaks) > 0:
		return fmt.Errorf("%s: the edit to %s would show a text that a Secret holds; refer to the Secret instead, or put the setting into spec.values", c.from, cmp.Or(p.leaks[0], "an added object"))
	case strings.Contains(c.from.Name(), "$"):
		return fmt.Errorf("%s: a patch cannot find an object whose name holds a variable; write the name out", c.from)
	}
	return nil
}
