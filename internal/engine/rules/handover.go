package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// keepOldKinds renders each workload that has `handoverFrom` under its old kind too.
func keepOldKinds(c *ruleContext) {
	successors := filter(c.managed, func(w *release.Workload) bool { return handsOver(c, w) })
	if len(successors) == 0 {
		return
	}
	// A run of its own gives the old workload exactly as it was, so that its pods do not restart.
	before := run(&ruleContext{input: c.input, renderOldKinds: true}).Release
	oldByName := groupBy(before.Workloads, (*release.Workload).Name)
	var pairs []*overlap.Pair
	for _, w := range successors {
		i := slices.IndexFunc(oldByName[w.Name()], func(old *release.Workload) bool {
			return old.Kind.Name == w.Settings.HandoverFrom && old.Namespace() == w.Namespace() && old.Source == w.Source
		})
		if i < 0 {
			origin, _ := w.Settings.Origin("handoverFrom")
			c.fault(origin, w.String()+" cannot be rendered as a "+w.Settings.HandoverFrom, "switch with `helm reshape upgrade`, which keeps the live workload")
			return
		}
		pairs = append(pairs, &overlap.Pair{Old: oldByName[w.Name()][i], New: w})
	}
	past := []*release.Release{before}
	if len(c.release.Retiring()) > 0 { // An earlier pass has added the old objects.
		past = nil
	}
	rendered := overlap.Render(c.release, pairs, past, &release.Cluster{Services: before.Services()})
	for _, o := range rendered.Kept {
		o.Node.Ensure("metadata", "annotations").Set(release.RetiringAnnotation, "true")
	}
	// A traffic policy that the overlap puts off is no longer what an earlier finding says.
	c.findings = filter(c.findings, func(f finding.Finding) bool {
		return f.ID != finding.TrafficSet.ID || !slices.ContainsFunc(rendered.Findings, func(later finding.Finding) bool { return later.Object == f.Object && later.Field == f.Field })
	})
	c.findings.Add(rendered.Findings...)
}

func handsOver(c *ruleContext, w *release.Workload) bool {
	switch origin, given := w.Settings.Origin("handoverFrom"); {
	case !given || c.renderOldKinds:
	case !w.AppliedByHelm():
		c.fault(origin, "the operator of "+w.String()+" replaces its workload itself", "remove it")
	case w.Settings.HandoverFrom == w.Kind.Name:
		c.fault(origin, "is the kind that "+w.String()+" has now", "name the old kind here, and the new one in kind")
	default:
		return true
	}
	return false
}
