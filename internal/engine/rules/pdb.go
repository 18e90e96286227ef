package rules

import (
	"cmp"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// setPDBs fits the chart's PDBs to the conversions and the settings, and adds those that the settings ask for.
func setPDBs(c *ruleContext) {
	c.pdbs = pdbCoverage{covered: map[*release.Workload]bool{}, hooks: map[*release.Workload]*release.Object{}}
	reviseChartPDBs(c)
	for _, pdb := range c.release.HookPDBs() {
		for w := range c.release.Select(pdb.Scope()) {
			c.pdbs.hooks[w] = pdb.Object
		}
	}
	for _, w := range c.managed {
		origin, asked := w.Settings.Origin("pdb")
		switch external, deployer := externalPDB(c, w), relabelledBy(c, w); {
		case c.pdbs.covered[w]:
		case w.Supports(inlinePDBField) && (asked && w.Kind.Replicated() || becameDaemonSet(w)):
			setInlinePDB(c, w)
			continue
		case !asked || !w.Kind.Replicated() || !valuesschema.OnByDefault(w.Settings.PDB.Enabled):
		case external != nil:
			if pdbSettings(w) != (valuesschema.PDB{}) {
				c.report(finding.PDBElsewhere, w, "", external)
			}
		case deployer != nil:
			c.decline(origin, deployer.String()+" runs the pods of "+w.String()+" under other labels", "remove it, and give those pods a PodDisruptionBudget in the chart")
			continue
		default:
			addPDB(c, w)
		}
		if asked {
			c.take(origin)
		}
	}
}

// pdbCoverage says which workloads have a PDB already.
type pdbCoverage struct {
	// covered are the workloads under one of the chart's PDBs, and hooks those under one that is a hook.
	covered map[*release.Workload]bool
	hooks   map[*release.Workload]*release.Object
	// stored are those that have an added PDB in a running revision.
	stored map[*release.Workload]bool
	// names is nil until a PDB is added.
	names release.Names
}

// externalPDB returns one that covers the pods and that no rule can edit: a hook, or one from outside the release.
func externalPDB(c *ruleContext, w *release.Workload) *release.Object {
	return cmp.Or(c.pdbs.hooks[w], c.cluster.ExternalPDB(w))
}

// relabelledBy returns the Flagger Canary that runs the workload's pods under other labels, or nil.
func relabelledBy(c *ruleContext, w *release.Workload) *release.Object {
	if deployer := c.release.DeployedBy(w); deployer != nil && deployer.Kind() != "Rollout" {
		return deployer
	}
	return nil
}

// controlledPods requires the controller's label, which keeps out Job and test pods: they would stop a PDB from syncing.
func controlledPods(w *release.Workload) release.Requirement {
	return release.Requirement{Key: w.RevisionLabel(), Operator: release.Exists}
}

func addPDB(c *ruleContext, w *release.Workload) {
	// These defaults never block a lone pod, or an unready one.
	spec := yamldoc.NewMap().With("maxUnavailable", 1)
	if !c.cluster.Before(release.SinceEvictionPolicy) {
		spec.Set("unhealthyPodEvictionPolicy", "AlwaysAllow")
	}
	setLimits(spec, w.Settings.PDB)
	spec.Set("selector", exclusiveSelector(c, w, controlledPods(w)))
	if c.pdbs.names == nil {
		c.pdbs.names = release.ByName(c.release.Objects("policy", "PodDisruptionBudget"))
		for _, hook := range c.release.HookPDBs() {
			c.pdbs.names.Add(hook.Object)
		}
	}
	for _, external := range c.cluster.PDBs { // Helm refuses to overwrite one.
		if external.Name() == w.Name() && external.Namespace() == c.cluster.NamespaceOf(w.Object) {
			c.pdbs.names.Add(external.Object)
		}
	}
	name := c.pdbs.names.Free(w.Name(), w.Namespace())
	pdb := c.release.Add(w.Resource(), release.NewObject("policy/v1", "PodDisruptionBudget", name, w.Object).With("spec", spec))
	c.pdbs.names.Add(pdb)
	c.reportOn(finding.PDBAdded, pdb, "", w, w, describeLimits(spec))
	refuseDroppedPolicy(c, pdb, w)
}

func refuseDroppedPolicy(c *ruleContext, pdb *release.Object, w *release.Workload) {
	if w.Settings.PDB.UnhealthyPodEvictionPolicy != "" {
		refuseDropped(c, release.SinceEvictionPolicy, pdb, "spec.unhealthyPodEvictionPolicy", w)
	}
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
