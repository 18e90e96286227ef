package rules

import (
	"reflect"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// reviseChartBudget fits one of the chart's budgets to the conversions and the
// settings, and returns the workloads that it still covers.
func (p *Pass) reviseChartBudget(budget release.Budget) []*release.Workload {
	scope := budget.Scope()
	covered := slices.Collect(p.Select(scope))
	members := filter(covered, func(w *release.Workload) bool { return w.Kind.KeepsPods() })
	if len(members) == 0 {
		for w := range p.SelectConverted(scope) {
			p.removeBudget(budget, w)
			break
		}
		return nil
	}

	leaves := func(w *release.Workload) bool { return isEditable(w) && w.Converted() && w.Kind.PerNode }
	staying := filter(members, not(leaves))
	// Where the workloads under one budget want different things, those with settings get their own.
	if slices.ContainsFunc(staying, func(w *release.Workload) bool { return !reflect.DeepEqual(askedOfBudget(w), askedOfBudget(staying[0])) }) {
		isDaemonSet := leaves
		leaves = func(w *release.Workload) bool { return isDaemonSet(w) || askedOfBudget(w) != valuesschema.PDB{} }
		staying = filter(members, not(leaves))
	}
	if len(staying) == 0 {
		p.removeBudget(budget, members[0])
		return nil
	}
	want := askedOfBudget(staying[0])
	if !valuesschema.OnByDefault(want.Enabled) {
		p.removeBudget(budget, staying[0])
		return nil
	}
	leavers := filter(members, leaves)
	for _, w := range leavers {
		p.leaveBudget(budget, w)
	}
	if want.MaxUnavailable == nil && want.MinAvailable == nil && p.newlyBlocks(budget, staying, len(leavers) > 0) {
		want.MaxUnavailable = &onePod
	}
	if setLimits(budget.Spec(), want) {
		if len(covered) > len(members) { // a budget over Job pods cannot count in these terms
			release.Requirement{Key: release.Job.OwnLabel, Operator: release.DoesNotExist}.AddTo(budget.Spec().Get("selector"))
		}
		p.reportOn(&finding.BudgetEdited, budget.Object, "spec", staying[0], describeLimits(budget.Spec()))
	}
	return staying
}

// askedOfBudget returns the settings that would change a budget that exists.
func askedOfBudget(w *release.Workload) valuesschema.PDB {
	if !isEditable(w) || !w.Kind.Replicated() {
		return valuesschema.PDB{}
	}
	want := w.Settings.PDB
	if !valuesschema.OnByDefault(want.Enabled) {
		return valuesschema.PDB{Enabled: want.Enabled}
	}
	want.Enabled = nil
	return want
}

func (p *Pass) removeBudget(budget release.Budget, last *release.Workload) {
	p.Remove(budget.Object)
	p.reportOn(&finding.BudgetRemoved, budget.Object, "", last, last)
}

func (p *Pass) leaveBudget(budget release.Budget, w *release.Workload) {
	requirement := release.Requirement{Key: release.KindLabel, Operator: release.NotIn, Values: []string{w.Kind.Name}}
	if w.Labels()[release.KindLabel] != w.Kind.Name {
		requirement = p.excluding(w)
	}
	requirement.AddTo(budget.Spec().Get("selector"))
	p.reportOn(&finding.BudgetNarrowed, budget.Object, "spec.selector", w, w)
}

// newlyBlocks reports whether the budget now allows no eviction because it
// counts fewer pods, or because drains no longer skip its pods.
func (p *Pass) newlyBlocks(budget release.Budget, staying []*release.Workload, lostPods bool) bool {
	pods, wasDaemonSet := 0, false
	for _, w := range staying {
		if !w.Kind.Replicated() {
			return false
		}
		pods += p.MinReplicas(w)
		wasDaemonSet = wasDaemonSet || isEditable(w) && w.Rendered.PerNode
	}
	return pods > 0 && budget.Evictions(pods) == 0 && (wasDaemonSet || lostPods && !budget.NeedsScale())
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), not(keep))
}

func not[T any](test func(T) bool) func(T) bool { return func(value T) bool { return !test(value) } }
