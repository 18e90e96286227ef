package rules

import (
	"reflect"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// reviseChartPDB fits one of the chart's PDBs to the conversions and the
// settings, and returns the workloads that it still covers.
func reviseChartPDB(c *ruleContext, pdb release.PDB) []*release.Workload {
	scope := pdb.Scope()
	covered := slices.Collect(c.release.Select(scope))
	members := filter(covered, func(w *release.Workload) bool { return w.Kind.LongRunning() })
	if len(members) == 0 {
		for w := range c.release.SelectConverted(scope) {
			removePDB(c, pdb, w)
			break
		}
		return nil
	}

	leaves := func(w *release.Workload) bool { return w.Managed() && w.Converted() && w.Kind.PerNode }
	staying := filter(members, not(leaves))
	// Where the workloads under one PDB want different things, those with settings get their own.
	if slices.ContainsFunc(staying, func(w *release.Workload) bool { return !reflect.DeepEqual(pdbSettings(w), pdbSettings(staying[0])) }) {
		isDaemonSet := leaves
		leaves = func(w *release.Workload) bool { return isDaemonSet(w) || pdbSettings(w) != valuesschema.PDB{} }
		staying = filter(members, not(leaves))
	}
	if len(staying) == 0 {
		removePDB(c, pdb, members[0])
		return nil
	}
	want := pdbSettings(staying[0])
	if !valuesschema.OnByDefault(want.Enabled) {
		removePDB(c, pdb, staying[0])
		return nil
	}
	leavers := filter(members, leaves)
	for _, w := range leavers {
		excludeFromPDB(c, pdb, w)
	}
	if want.MaxUnavailable == nil && want.MinAvailable == nil && newlyBlocksEvictions(c, pdb, staying, len(leavers) > 0) {
		want.MaxUnavailable = &onePod
	}
	if setLimits(pdb.Spec(), want) {
		if len(covered) > len(members) { // a PDB over Job pods cannot count in these terms
			release.Requirement{Key: release.Job.ExclusiveLabel, Operator: release.DoesNotExist}.AddTo(pdb.Spec().Get("selector"))
		}
		c.reportOn(finding.PDBEdited, pdb.Object, "spec", staying[0], describeLimits(pdb.Spec()))
		refuseDroppedPolicy(c, pdb.Object, staying[0])
	}
	return staying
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

func removePDB(c *ruleContext, pdb release.PDB, last *release.Workload) {
	c.release.Remove(pdb.Object)
	c.reportOn(finding.PDBRemoved, pdb.Object, "", last, last)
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
func newlyBlocksEvictions(c *ruleContext, pdb release.PDB, staying []*release.Workload, lostPods bool) bool {
	pods, wasDaemonSet := 0, false
	for _, w := range staying {
		if !w.Kind.Replicated() {
			return false
		}
		pods += c.release.MinReplicas(w)
		wasDaemonSet = wasDaemonSet || w.Managed() && w.ChartKind.PerNode
	}
	return pods > 0 && pdb.DisruptionsAllowed(pods) == 0 && (wasDaemonSet || lostPods && !pdb.NeedsScale())
}
