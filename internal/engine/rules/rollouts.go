package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// unblockRollouts lets an upgrade finish on a cluster with no spare node.
func unblockRollouts(p *Pass) {
	for _, w := range p.editable {
		cause := p.Deadlock(w)
		if cause == "" || !takesPlacementFixes(w) {
			continue
		}
		fixable := valuesschema.OnByDefault(w.Settings.UnblockRollouts) && !w.Kind.PerNode
		switch {
		case fixable && p.canSpareAPod(w):
			w.Spec().Ensure(w.Kind.StrategyKey, "rollingUpdate").Set("maxUnavailable", 1)
			p.report(&finding.RolloutUnblocked, w, "spec."+w.Kind.StrategyKey, "has maxUnavailable 1, so that an old pod makes room")
		case fixable && p.revisionsCanShareANode(w):
			terms := w.RevisionsRepel()
			for _, term := range terms {
				scopeToRevision(term)
			}
			p.report(&finding.RolloutUnblocked, w, terms[0].Field(), "repels only pods of the same revision")
		default:
			p.report(&finding.RolloutDeadlock, w, "spec."+w.Kind.StrategyKey, cause)
		}
	}
}

func (p *Pass) canSpareAPod(w *release.Workload) bool {
	unavailable, written := w.Pace("maxUnavailable")
	_, held := w.Locate("spec." + w.Kind.StrategyKey + ".rollingUpdate.maxUnavailable")
	return held && p.MinReplicas(w) >= 2 && (!written || unavailable.Number > 0) && w.Settings.Strategy.RollingUpdate.MaxUnavailable == nil
}

func (p *Pass) revisionsCanShareANode(w *release.Workload) bool {
	// Scoping a term that also covers other workloads would drop that guarantee.
	return !w.HoldsNode() && len(p.Claims(w)) == 0 &&
		!slices.ContainsFunc(w.RevisionsRepel(), func(t release.Term) bool {
			return p.avoidsOthers(t) || slices.Contains(t.Node.Get("mismatchLabelKeys").Strings(), w.RevisionLabel())
		})
}

func scopeToRevision(t release.Term) {
	revision := t.Owner.RevisionLabel()
	// With the key in the selector too, Helm would succeed and every pod be rejected.
	selector := t.Node.Get("labelSelector")
	if selector.Get("matchExpressions").DeleteFunc(func(e *yamldoc.Node) bool { return e.Get("key").Text() == revision }) {
		selector.Prune("matchExpressions")
	}
	t.Node.Ensure("matchLabelKeys").Append(revision)
}
