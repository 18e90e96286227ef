package rules

import (
	"cmp"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// setPDBs leaves the pods of each replicated workload under one PDB: the chart's, or else a new one.
func setPDBs(c *ruleContext) {
	covered := map[*release.Workload]bool{}
	for _, pdb := range c.release.PDBs() {
		for _, w := range reviseChartPDB(c, pdb) {
			covered[w] = true
		}
	}
	names := release.ByName(c.release.Objects("policy", "PodDisruptionBudget"))
	for _, w := range c.managed {
		want := w.Settings.PDB
		switch {
		case covered[w] || !w.TakesDefaults() && (want == valuesschema.PDB{} || w.Kind.PerNode):
		case w.Supports(inlinePDBField):
			setInlinePDB(c, w)
		case w.Kind.Replicated() && valuesschema.OnByDefault(want.Enabled) && !hasExternalPDB(c, w):
			addPDB(c, w, names)
		}
	}
}

// hasExternalPDB reports whether a PDB from outside the release covers the pods.
func hasExternalPDB(c *ruleContext, w *release.Workload) bool {
	external := c.cluster.ExternalPDB(w)
	if external != nil && pdbSettings(w) != (valuesschema.PDB{}) {
		c.report(finding.PDBElsewhere, w, "", external)
	}
	return external != nil
}

func addPDB(c *ruleContext, w *release.Workload, names release.Names) {
	// These defaults never block a lone pod, or an unready one.
	spec := yamldoc.NewMap().With("maxUnavailable", 1).With("unhealthyPodEvictionPolicy", "AlwaysAllow")
	setLimits(spec, w.Settings.PDB)
	// The controller's label keeps out Job and test pods, which would stop the PDB from syncing.
	spec.Set("selector", exclusiveSelector(c, w, release.Requirement{Key: w.RevisionLabel(), Operator: release.Exists}))
	pdb := c.release.Add(w.Resource(), release.NewObject("policy/v1", "PodDisruptionBudget", names.Free(w.Name(), w.Namespace()), w.Object).With("spec", spec))
	names.Add(pdb)
	c.reportOn(finding.PDBAdded, pdb, "", w, w, describeLimits(spec))
}

// setLimits writes the settings into a PDB's spec, and reports whether that changed it.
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

const inlinePDBField = "spec." + release.InlinePDB

// setInlinePDB fills in the limits of a workload that has fields for its own PDB.
func setInlinePDB(c *ruleContext, w *release.Workload) {
	want, pdb := w.Settings.PDB, w.Spec().Get(release.InlinePDB).Clone()
	enabled := w.Kind.Replicated() && valuesschema.OnByDefault(want.Enabled)
	given := yamldoc.NewMap()
	if enabled {
		setLimits(given, want)
		if !pdb.Get("maxUnavailable").Exists() && !pdb.Get("minAvailable").Exists() {
			pdb.Set("maxUnavailable", 1)
		}
		setLimits(pdb, want)
	} else {
		pdb = yamldoc.NewMap()
		if w.Kind.Replicated() {
			given.Set("enabled", false)
		}
	}
	for _, field := range given.Fields() {
		if !c.supports(w, "pdb", inlinePDBField+"."+field.Key()) {
			return
		}
	}
	if w.Supports(inlinePDBField + ".enabled") {
		pdb.SetBefore("maxUnavailable", "enabled", enabled)
	}
	if (pdb.Len() > 0 || w.Spec().Get(release.InlinePDB).Len() > 0) && w.Spec().Set(release.InlinePDB, pdb) {
		c.report(finding.PDBEdited, w, inlinePDBField, cmp.Or(describeLimits(pdb), "no limits"))
	}
}
