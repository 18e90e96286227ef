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
func convertKinds(c *ruleContext) {
	futureNames := map[*release.Kind]release.Names{}
	for _, w := range filter(c.release.Workloads, (*release.Workload).AppliedByHelm) {
		kind := wantedKind(w)
		if futureNames[kind] == nil {
			futureNames[kind] = release.Names{}
		}
		futureNames[kind].Add(w.Object)
	}
	c.formerServices, c.surged = map[string]*release.Workload{}, map[*release.Workload]bool{}
	earlier, renamed := len(c.findings), map[string]string{}
	for _, w := range c.managed {
		if to := wantedKind(w); to != w.Kind && canConvert(c, w, to, futureNames[to]) {
			before := w.String()
			if service := w.Spec().Get("serviceName").Text(); service != "" && w.Kind.HasOrdinals {
				c.formerServices[service] = w
			}
			convert(c, w, to)
			c.converted, renamed[before] = append(c.converted, w), w.String()
		}
	}
	// Findings call an object what the output calls it.
	for i, f := range c.findings[:earlier] {
		c.findings[i].Object = cmp.Or(renamed[f.Object], f.Object)
	}
}

func wantedKind(w *release.Workload) *release.Kind {
	if w.Managed() && w.Settings.Kind != "" {
		return release.KindNamed(w.Settings.Kind)
	}
	return w.Kind
}

func wasDaemonSet(w *release.Workload) bool {
	return w.Managed() && w.Converted() && w.ChartKind.PerNode
}

func becameDaemonSet(w *release.Workload) bool {
	return w.Managed() && w.Converted() && w.Kind.PerNode
}

func canConvert(c *ruleContext, w *release.Workload, to *release.Kind, futureNames release.Names) bool {
	switch {
	case w.Spec().Get("volumeClaimTemplates").Len() > 0:
		c.report(finding.ClaimTemplates, w, "spec.volumeClaimTemplates", to.Name)
	case w.KindObstacle(to) != "":
		origin, _ := w.Settings.Origin("kind")
		c.fault(origin, w.String()+" cannot be a "+to.Name+": "+w.KindObstacle(to), "keep its kind")
	case to.PerNode && needsVirtualNodes(w):
		origin, _ := w.Settings.Origin("kind")
		c.fault(origin, w.String()+" asks for virtual nodes, which run no DaemonSet's pods", "keep its kind")
	case !w.Supports("metadata.name"):
		return true
	case len(futureNames.All(w.Name(), w.Namespace())) > 1:
		c.report(finding.NameTaken, w, "metadata.name", to.Name+"/"+w.Name())
	case to.HasOrdinals && (len(w.Name()) > maxStatefulSetName || strings.Contains(w.Name(), ".")):
		c.report(finding.NameUnfit, w, "metadata.name", maxStatefulSetName)
	default:
		return true
	}
	return false
}

func convert(c *ruleContext, w *release.Workload, to *release.Kind) {
	from, spec := w.Kind, w.Spec()
	strategy := translateStrategy(w, to)
	if to.PerNode && w.Surges() {
		c.surged[w] = true
	}
	w.Kind, w.ChartKind = to, from
	w.Node.Set("kind", to.Name)
	c.report(finding.Converted, w, "kind", from.Name)

	note := func(changed bool, field, what string) {
		if changed {
			c.report(finding.FieldConverted, w, field, what)
		}
	}
	dropped := "removed, as a " + to.Name + " has none"
	note(w.Node.Set("apiVersion", "apps/v1"), "apiVersion", "is apps/v1")
	note(w.Node.Ensure("metadata", "annotations").Set(release.ConvertedFromAnnotation, from.Name), "metadata.annotations", "records the old kind")
	note(w.Node.Delete("status"), "status", "removed with the old kind")
	for _, field := range from.ExclusiveFields {
		note(spec.Delete(field), "spec."+field, dropped)
	}
	if to.PerNode {
		note(spec.Delete("replicas"), "spec.replicas", dropped)
		note(spec.Delete(release.InlineAutoscaler), "spec."+release.InlineAutoscaler, dropped)
	}
	if to.HasOrdinals {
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
		reportStrategy(c, w)
	}
}
