package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// unblockRollouts lets an upgrade finish on a cluster with no spare node.
func unblockRollouts(c *ruleContext) {
	for _, w := range c.managed {
		cause := c.release.Deadlock(w)
		if cause == "" || !takesSchedulingFixes(w) {
			continue
		}
		fixable := valuesschema.OnByDefault(w.Settings.UnblockRollouts) && !w.Kind.PerNode
		switch {
		case fixable && canRaiseMaxUnavailable(c, w):
			w.Spec().Ensure(w.Kind.StrategyKey, "rollingUpdate").Set("maxUnavailable", 1)
			c.report(finding.RolloutUnblocked, w, "spec."+w.Kind.StrategyKey, "has maxUnavailable 1, so that an old pod makes room")
		case fixable && revisionsCanShareANode(c, w):
			terms := w.TermsAcrossRevisions()
			for _, term := range terms {
				scopeToRevision(term)
			}
			c.report(finding.RolloutUnblocked, w, terms[0].Field(), "repels only pods of the same revision")
		default:
			c.report(finding.RolloutDeadlock, w, "spec."+w.Kind.StrategyKey, cause)
		}
	}
}

// takesSchedulingFixes is also true where the user's own anti-affinity may call for them.
func takesSchedulingFixes(w *release.Workload) bool {
	return w.TakesDefaults() || w.Settings.AntiAffinity.Mode != "" && w.Settings.AntiAffinity.Mode != modeKeep
}

func canRaiseMaxUnavailable(c *ruleContext, w *release.Workload) bool {
	unavailable, written := w.RollingUpdateField("maxUnavailable")
	if written && c.raised[w] && revisionsCanShareANode(c, w) { // A policy takes nothing that the chart wrote.
		return false
	}
	return w.Supports("spec."+w.Kind.StrategyKey+".rollingUpdate.maxUnavailable") &&
		c.release.MinReplicas(w) >= 2 && (!written || unavailable.Number > 0) && w.Settings.Strategy.RollingUpdate.MaxUnavailable == nil
}

func revisionsCanShareANode(c *ruleContext, w *release.Workload) bool {
	// Scoping a term that also covers other workloads would drop that guarantee.
	return !w.NeedsOwnNode() && w.Device() == "" && !c.cluster.Before(release.SinceAffinityMatchLabelKeys) && c.release.DeployedBy(w) == nil &&
		w.Settings.AntiAffinity.Mode != modeKeep && len(c.release.SharedVolumes(w)) == 0 &&
		!slices.ContainsFunc(w.TermsAcrossRevisions(), func(t release.Term) bool {
			return matchesOtherPods(c, t) || slices.Contains(t.Node.Get("mismatchLabelKeys").Strings(), w.RevisionLabel())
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
