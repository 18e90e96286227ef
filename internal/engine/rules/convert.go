package rules

import (
	"cmp"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// maxStatefulSetName leaves room in a label value for the revision's hash.
const maxStatefulSetName = 52

// convertKinds changes each workload's kind, and the fields that go with the kind.
func convertKinds(p *Pass) {
	futureNames := map[*release.Kind]release.Names{}
	for _, w := range filter(p.Workloads, func(w *release.Workload) bool { return w.Host == nil }) {
		kind := wantedKind(w)
		if futureNames[kind] == nil {
			futureNames[kind] = release.Names{}
		}
		futureNames[kind].Add(w.Object)
	}
	p.formerServices = map[string]*release.Workload{}
	earlier, renamed := len(p.Findings), map[string]string{}
	for _, w := range p.editable {
		if to := wantedKind(w); to != w.Kind && p.canConvert(w, to, futureNames[to]) {
			before := w.String()
			if service := w.Spec().Get("serviceName").Text(); service != "" && w.Kind.NamesPods {
				p.formerServices[service] = w
			}
			p.convert(w, to)
			p.switched, renamed[before] = append(p.switched, w), w.String()
		}
	}
	// Findings call an object what the output calls it.
	for i, f := range p.Findings[:earlier] {
		p.Findings[i].Object = cmp.Or(renamed[f.Object], f.Object)
	}
}

func wantedKind(w *release.Workload) *release.Kind {
	if isEditable(w) && w.Settings.Kind != "" {
		return release.KindNamed(w.Settings.Kind)
	}
	return w.Kind
}

func (p *Pass) canConvert(w *release.Workload, to *release.Kind, futureNames release.Names) bool {
	switch {
	case w.Spec().Get("volumeClaimTemplates").Len() > 0:
		p.report(&finding.ClaimTemplates, w, "spec.volumeClaimTemplates", to.Name)
	case w.Host != nil && w.Host.Obstacle(to) != "":
		origin, _ := w.Settings.Origin("kind")
		p.fault(origin, w.String()+" cannot be a "+to.Name+": "+w.Host.Obstacle(to), "keep its kind")
	case w.Host != nil:
		return true
	case len(futureNames.All(w.Name(), w.Namespace())) > 1:
		p.report(&finding.NameTaken, w, "metadata.name", to.Name+"/"+w.Name())
	case to.NamesPods && (len(w.Name()) > maxStatefulSetName || strings.Contains(w.Name(), ".")):
		p.report(&finding.NameUnfit, w, "metadata.name", maxStatefulSetName)
	default:
		return true
	}
	return false
}

func (p *Pass) convert(w *release.Workload, to *release.Kind) {
	from, spec := w.Kind, w.Spec()
	strategy := p.translateStrategy(w, to)
	w.Kind, w.Rendered = to, from
	w.Node.Set("kind", to.Name)
	p.report(&finding.Converted, w, "kind", from.Name)

	note := func(changed bool, field, what string) {
		if changed {
			p.report(&finding.FieldConverted, w, field, what)
		}
	}
	dropped := "removed, as a " + to.Name + " has none"
	note(w.Node.Set("apiVersion", "apps/v1"), "apiVersion", "is apps/v1")
	note(w.Node.Ensure("metadata", "annotations").Set(release.ConvertedFromAnnotation, from.Name), "metadata.annotations", "records the old kind")
	note(w.Node.Delete("status"), "status", "removed with the old kind")
	for _, field := range from.OwnFields {
		note(spec.Delete(field), "spec."+field, dropped)
	}
	if to.PerNode {
		note(spec.Delete("replicas"), "spec.replicas", dropped)
		note(spec.Delete(release.HostAutoscaler), "spec."+release.HostAutoscaler, dropped)
	}
	if to.NamesPods {
		// In order, one pod that never gets ready would hold back all the others.
		note(spec.SetBefore("template", "podManagementPolicy", "Parallel"), "spec.podManagementPolicy", "is Parallel, so that pods start together as before")
	}
	if !spec.Get("selector").Exists() {
		note(spec.SetBefore("template", "selector", w.SelectorNode()), "spec.selector", "written out, as apps/v1 has no default")
	}
	if spec.Get("selector", "matchLabels").Delete(release.KindLabel) {
		note(true, "spec.selector", "no longer has "+release.KindLabel)
		note(w.Template().Get("metadata", "labels").Delete(release.KindLabel), w.PodField("metadata", "labels"), "no longer has "+release.KindLabel)
	}
	renamed := from.StrategyKey != to.StrategyKey && spec.Get(from.StrategyKey) != nil
	note(renamed, "spec."+from.StrategyKey, "is called "+to.StrategyKey+" in a "+to.Name)
	spec.Rename(from.StrategyKey, to.StrategyKey)
	if strategy != nil && (spec.SetBefore("template", to.StrategyKey, strategy) || renamed) {
		p.reportStrategy(w)
	}
}
