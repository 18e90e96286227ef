package rules

import (
	"reflect"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// reviseChartPDBs fits the chart's PDBs to the conversions and the settings, and notes the workloads that they still cover.
func reviseChartPDBs(c *ruleContext) {
	plans := release.NewMemo[pdbPlan](c.release)
	for _, pdb := range c.release.PDBs() {
		scope := pdb.Scope()
		reviseChartPDB(c, pdb, plans.Get(scope, func() pdbPlan { return planChartPDB(c, scope) }))
	}
}

// pdbPlan is what becomes of the chart's PDBs that have one selector.
type pdbPlan struct {
	// cause is the workload whose settings hold, or nil if there is none.
	cause  *release.Workload
	remove bool
	// leavers are to be left out of the selector.
	leavers    []*release.Workload
	coversJobs bool
	// pods counts those that stay. It is 0 unless all are replicas.
	pods         int
	wasDaemonSet bool
}

func planChartPDB(c *ruleContext, scope release.Scope) pdbPlan {
	covered := slices.Collect(c.release.Select(scope))
	members := filter(covered, func(w *release.Workload) bool { return w.Kind.LongRunning() })
	if len(members) == 0 {
		for w := range c.release.SelectConverted(scope) {
			return pdbPlan{cause: w, remove: true}
		}
		return pdbPlan{}
	}

	leaves := becameDaemonSet
	staying := filter(members, not(leaves))
	// Where the workloads under one PDB want different things, those with settings get their own.
	if slices.ContainsFunc(staying, func(w *release.Workload) bool { return !reflect.DeepEqual(pdbSettings(w), pdbSettings(staying[0])) }) {
		leaves = func(w *release.Workload) bool { return becameDaemonSet(w) || pdbSettings(w) != valuesschema.PDB{} }
		staying = filter(members, not(leaves))
	}
	if len(staying) == 0 {
		return pdbPlan{cause: members[0], remove: true}
	}
	if !valuesschema.OnByDefault(pdbSettings(staying[0]).Enabled) {
		return pdbPlan{cause: staying[0], remove: true}
	}
	plan := pdbPlan{cause: staying[0], leavers: filter(members, leaves), coversJobs: len(covered) > len(members)}
	plan.wasDaemonSet = slices.ContainsFunc(staying, wasDaemonSet)
	allReplicated := !slices.ContainsFunc(staying, func(w *release.Workload) bool { return !w.Kind.Replicated() })
	for _, w := range staying {
		if c.pdbs.covered[w] = true; allReplicated {
			plan.pods += c.release.MinReplicas(w)
		}
	}
	return plan
}

func reviseChartPDB(c *ruleContext, pdb release.PDB, plan pdbPlan) {
	if plan.cause == nil {
		return
	}
	if plan.remove {
		c.release.Remove(pdb.Object)
		c.reportOn(finding.PDBRemoved, pdb.Object, "", plan.cause, plan.cause)
		return
	}
	for _, w := range plan.leavers {
		excludeFromPDB(c, pdb, w)
	}
	want := pdbSettings(plan.cause)
	if want.MaxUnavailable == nil && want.MinAvailable == nil && plan.newlyBlocksEvictions(pdb) {
		want.MaxUnavailable = &onePod
	}
	if want != (valuesschema.PDB{}) && setLimits(pdb.Spec(), want) {
		if plan.coversJobs { // a PDB over Job pods cannot count in these terms
			release.Requirement{Key: release.Job.ExclusiveLabel, Operator: release.DoesNotExist}.AddTo(pdb.Spec().Get("selector"))
		}
		c.reportOn(finding.PDBEdited, pdb.Object, "spec", plan.cause, describeLimits(pdb.Spec()))
		refuseDroppedPolicy(c, pdb.Object, plan.cause)
	}
}

// pdbSettings returns the settings that would change a PDB that exists.
func pdbSettings(w *release.Workload) valuesschema.PDB {
	if !w.Managed() || !w.Kind.Replicated() {
		return valuesschema.PDB{}
	}
	want := w.Settings.PDB
	if !valuesschema.OnByDefault(want.Enabled) {
		return valuesschema.PDB{Enabled: want.Enabled}
	}
	want.Enabled = nil
	return want
}

func excludeFromPDB(c *ruleContext, pdb release.PDB, w *release.Workload) {
	requirement := release.Requirement{Key: release.KindLabel, Operator: release.NotIn, Values: []string{w.Kind.Name}}
	if w.Labels()[release.KindLabel] != w.Kind.Name {
		requirement = excluding(c, w)
	}
	requirement.AddTo(pdb.Spec().Get("selector"))
	c.reportOn(finding.PDBNarrowed, pdb.Object, "spec.selector", w, w)
}

// newlyBlocksEvictions reports whether the PDB now allows no eviction because it
// counts fewer pods, or because drains no longer skip its pods.
func (p pdbPlan) newlyBlocksEvictions(pdb release.PDB) bool {
	return p.pods > 0 && pdb.DisruptionsAllowed(p.pods) == 0 && (p.wasDaemonSet || len(p.leavers) > 0 && !pdb.NeedsScale())
}
