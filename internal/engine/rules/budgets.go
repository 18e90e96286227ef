package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// setBudgets leaves the pods of each replicated workload under one budget: the chart's, or else a new one.
func setBudgets(p *Pass) {
	covered := map[*release.Workload]bool{}
	for _, budget := range p.Budgets() {
		for _, w := range p.reviseChartBudget(budget) {
			covered[w] = true
		}
	}
	names := release.ByName(p.Objects("policy", "PodDisruptionBudget"))
	for _, w := range p.editable {
		want := w.Settings.PDB
		switch {
		case covered[w] || !takesDefaults(w) && (want == valuesschema.PDB{} || w.Kind.PerNode):
		case hasHostBudget(w):
			p.setHostBudget(w)
		case w.Kind.Replicated() && valuesschema.OnByDefault(want.Enabled) && !p.budgetedElsewhere(w):
			p.addBudget(w, names)
		}
	}
}

// budgetedElsewhere reports whether a budget from outside the release covers the pods.
func (p *Pass) budgetedElsewhere(w *release.Workload) bool {
	if p.OtherBudgets == nil {
		return false
	}
	others := p.OtherBudgets(w.Namespace())
	i := slices.IndexFunc(others, func(budget release.Budget) bool { return budget.Scope().Matches(w) })
	if i >= 0 && askedOfBudget(w) != (valuesschema.PDB{}) {
		p.report(&finding.BudgetElsewhere, w, "", others[i])
	}
	return i >= 0
}

func (p *Pass) addBudget(w *release.Workload, names release.Names) {
	// These defaults never block a lone pod, or an unready one.
	spec := yamldoc.NewMap().With("maxUnavailable", 1).With("unhealthyPodEvictionPolicy", "AlwaysAllow")
	setLimits(spec, w.Settings.PDB)
	// The controller's label keeps out Job and test pods, which would stop the budget from syncing.
	spec.Set("selector", p.exclusiveSelector(w, release.Requirement{Key: w.RevisionLabel(), Operator: release.Exists}))
	budget := p.Add(w.Anchor(), release.NewObject("policy/v1", "PodDisruptionBudget", freeName(names, w, w.Name()), w.Object).With("spec", spec))
	names.Add(budget)
	p.reportOn(&finding.BudgetAdded, budget, "", w, w, describeLimits(spec))
}

// setLimits writes the settings into a budget's spec, and reports whether that changed it.
func setLimits(spec *yamldoc.Node, want valuesschema.PDB) bool {
	before := spec.Clone()
	if want.MaxUnavailable != nil {
		spec.Rename("minAvailable", "maxUnavailable")
		spec.Set("maxUnavailable", want.MaxUnavailable.Value())
	}
	if want.MinAvailable != nil {
		spec.Rename("maxUnavailable", "minAvailable")
		spec.Set("minAvailable", want.MinAvailable.Value())
	}
	if want.UnhealthyPodEvictionPolicy != "" {
		spec.Set("unhealthyPodEvictionPolicy", want.UnhealthyPodEvictionPolicy)
	}
	return !spec.Equal(before)
}

func describeLimits(spec *yamldoc.Node) string {
	var limits []string
	for _, field := range spec.Fields() {
		if field.Text() != "" {
			limits = append(limits, field.Key()+" "+field.Text())
		}
	}
	return strings.Join(limits, ", ")
}

const hostBudgetField = "spec." + release.HostBudget

func hasHostBudget(w *release.Workload) bool {
	_, held := w.Locate(hostBudgetField)
	return w.Host != nil && held
}

// setHostBudget fills in the budget of a custom resource whose operator makes the PodDisruptionBudget.
func (p *Pass) setHostBudget(w *release.Workload) {
	want, budget := w.Settings.PDB, w.Spec().Get(release.HostBudget).Clone()
	enabled := w.Kind.Replicated() && valuesschema.OnByDefault(want.Enabled)
	given := yamldoc.NewMap()
	if enabled {
		setLimits(given, want)
		if !budget.Get("maxUnavailable").Exists() && !budget.Get("minAvailable").Exists() {
			budget.Set("maxUnavailable", 1)
		}
		setLimits(budget, want)
	} else {
		budget = yamldoc.NewMap()
		if w.Kind.Replicated() {
			given.Set("enabled", false)
		}
	}
	for _, field := range given.Fields() {
		if !p.expresses(w, "pdb", hostBudgetField+"."+field.Key()) {
			return
		}
	}
	if _, held := w.Locate(hostBudgetField + ".enabled"); held {
		budget.SetBefore("maxUnavailable", "enabled", enabled)
	}
	if (budget.Len() > 0 || w.Spec().Get(release.HostBudget).Len() > 0) && w.Spec().Set(release.HostBudget, budget) {
		p.report(&finding.BudgetEdited, w, hostBudgetField, cmp.Or(describeLimits(budget), "no limits"))
	}
}
