package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// coverage is the pods under one budget.
type coverage struct {
	release.Budget
	// evicted are the workloads whose pods a drain evicts. It leaves a DaemonSet's.
	evicted []*release.Workload
	// unscalable are the DaemonSets and Jobs.
	unscalable []*release.Workload
	// pods counts those that run.
	pods int
	// exact is false if there may be more.
	exact bool
}

// checkBudgets finds budgets that protect nothing, or that stop a drain.
func checkBudgets(c *checker) {
	firstBudget := map[*release.Workload]release.Budget{}
	for _, budget := range c.Budgets() {
		scope := budget.Scope()
		covered := slices.Collect(c.Select(scope))
		if len(covered) == 0 {
			if !c.mayHaveOtherPods() {
				c.report(aboutObject(&finding.BudgetSelectsNothing, budget.Object, "spec.selector", nil))
			}
			continue
		}
		// Budgets for single pods of a StatefulSet neither overlap nor count all of its replicas.
		if scope.PicksOrdinals() {
			continue
		}
		cover := c.coverage(budget, slices.AppendSeq(covered, c.SelectHooks(scope)))
		c.checkUnscalable(cover)
		c.checkEvictions(cover)
		overlapped := false
		for _, w := range cover.evicted {
			if first, taken := firstBudget[w]; !taken {
				firstBudget[w] = budget
			} else if !overlapped {
				overlapped = true
				c.predict(Drain, blocked, aboutObject(&finding.BudgetOverlap, budget.Object, "spec.selector", []*release.Workload{w}, w, first))
			}
		}
	}
}

func (c *checker) coverage(budget release.Budget, covered []*release.Workload) coverage {
	cover := coverage{Budget: budget, exact: true}
	for _, w := range covered {
		cover.pods += c.pods(w)
		switch {
		case w.Kind == release.Pod:
			cover.exact = cover.exact && w.Hook != ""
		case w.Hook != "":
			if budget.NeedsScale() && w.Lingers() && (len(stagesOf(w)) > 0 || w.RunsOn("pre-install")) {
				cover.unscalable = append(cover.unscalable, w)
			}
		case w.Kind.PerNode || !w.Kind.KeepsPods():
			cover.unscalable = append(cover.unscalable, w)
			cover.exact = cover.exact && (!w.Kind.PerNode || c.cluster.Nodes != nil && onEveryNode(w))
		case c.pods(w) > 0:
			cover.evicted = append(cover.evicted, w)
			cover.exact = cover.exact && countIsKnown(w)
		}
	}
	return cover
}

func (c *checker) checkUnscalable(cover coverage) {
	if len(cover.unscalable) == 0 {
		return
	}
	report := func(effect string) issue {
		return aboutObject(&finding.BudgetWrongPods, cover.Object, "spec.selector", slices.Concat(cover.evicted, cover.unscalable), names(cover.unscalable), effect)
	}
	lasts := func(w *release.Workload) bool { return w.Kind.PerNode || w.Lingers() }
	switch {
	case len(cover.evicted) == 0 && slices.ContainsFunc(cover.unscalable, func(w *release.Workload) bool { return w.Kind.PerNode }):
		c.report(report("which a drain does not evict"))
	case len(cover.evicted) == 0:
		c.report(report("so a drain may have to wait until they finish"))
	case !cover.NeedsScale():
		c.report(report("which count as available in place of those of " + names(cover.evicted)))
	case slices.ContainsFunc(cover.unscalable, lasts):
		c.predict(Drain, blocked, report("so it refuses to evict those of "+names(cover.evicted)))
	default:
		c.report(report("so while they exist it refuses to evict those of " + names(cover.evicted)))
	}
}

func (c *checker) checkEvictions(cover coverage) {
	if len(cover.evicted) == 0 || !cover.exact {
		return
	}
	if evictions := cover.Evictions(cover.pods); evictions > 0 {
		c.checkDrain(cover, evictions)
		return
	}
	key, limit := describeLimit(cover.Budget, cover.pods)
	if autoscaler := c.Autoscaler(cover.evicted[0]); autoscaler != nil && key != "" {
		limit += " at the minimum of " + autoscaler.String()
	}
	c.predict(Drain, blocked, aboutObject(&finding.BudgetBlocksDrain, cover.Object, "spec"+key, cover.evicted, limit))
}

// checkOwnBudgets finds a custom resource whose operator will make a budget that allows no eviction.
func checkOwnBudgets(c *checker) {
	for _, w := range c.Workloads {
		if budget, has := w.OwnBudget(); has && w.Kind.Replicated() && countIsKnown(w) && c.pods(w) > 0 && budget.Evictions(c.pods(w)) == 0 {
			key, limit := describeLimit(budget, c.pods(w))
			c.predict(Drain, blocked, about(&finding.BudgetBlocksDrain, w, "spec."+release.HostBudget+key, limit))
		}
	}
}

// describeLimit returns the budget's field after a dot, or "" if it has none, and a phrase for it.
func describeLimit(budget release.Budget, pods int) (field, phrase string) {
	for _, key := range []string{"maxUnavailable", "minAvailable"} {
		if amount, ok := release.AmountOf(budget.Spec().Get(key)); ok {
			return "." + key, key + " " + amount.String() + " and " + spelling.Count(pods, "pod")
		}
	}
	return "", "neither minAvailable nor maxUnavailable"
}

// countIsKnown is false where an operator chooses the number of pods.
func countIsKnown(w *release.Workload) bool {
	return w.Host == nil || w.Spec().Get("replicas").Exists() && w.Spec().Get(release.HostAutoscaler).Len() == 0
}
