package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

func loadSettings(c *ruleContext) {
	var faults []finding.Finding
	c.settings, faults = settings.Load(c.input.Values, c.release.TakeCarriers())
	c.findings.Add(faults...)
	c.badSettings = len(faults) > 0
}

// readHiddenHooks comes after the patches, which would seem to reach them.
func readHiddenHooks(c *ruleContext) {
	if c.input.HiddenHooks != nil {
		c.release.ReadMore(c.input.HiddenHooks)
	}
}

// findWorkloads stops the run where some are missing, since settings would then seem to match nothing.
// Input with only hooks gets only podDefaults: Helm 4's SDK can send those alone, and the rest in another call.
func findWorkloads(c *ruleContext) {
	c.release.FindWorkloads()
	c.findings.Add(customresource.Find(c.release, c.settings)...)
	c.stopped = c.findings.Has(finding.BadInput)
	if c.input.Mode == Reshape && !c.release.HasRegularObjects() {
		c.input.Mode = hooksOnly
	}
}

func resolveSettings(c *ruleContext) {
	workloads := filter(editedWorkloads(c), func(w *release.Workload) bool {
		return w.Kind.Reshapable() && w.Hook == "" || w.PodSpec().Type() == yamldoc.Map
	})
	subjects := make([]*settings.Subject, len(workloads))
	for i, w := range workloads {
		if subjects[i] = w.Subject(); w.Hook != "" {
			subjects[i].Hook, subjects[i].OverridesOnly = true, true
		}
	}
	resolved, faults := c.settings.Resolve(subjects, c.cluster.Namespace)
	if c.input.Mode == Reshape || c.input.Mode == AsIs { // Else the workloads that they miss are elsewhere.
		c.findings.Add(faults...)
	}
	for i, w := range workloads {
		if !resolved[i].Skipped() {
			w.Overrides = resolved[i].Levels
		}
		if !w.Kind.Reshapable() || w.Hook != "" {
			continue
		}
		if w.Settings = resolved[i]; c.renderOldKinds && w.Settings.HandoverFrom != "" {
			w.Settings.Kind, w.Settings.HandoverFrom = w.Settings.HandoverFrom, ""
		}
	}
	c.stopped = c.badSettings
}

// editedWorkloads returns those whose pods this mode may override.
func editedWorkloads(c *ruleContext) []*release.Workload {
	if c.input.Mode == storedHooks {
		return filter(c.release.Hooks, runsFromStoredRevision)
	}
	return slices.Concat(c.release.Workloads, c.release.Hooks)
}

// listManaged sorts the workloads, so that no edit depends on the order of documents.
func listManaged(c *ruleContext) {
	slices.SortStableFunc(c.release.Workloads, func(a, b *release.Workload) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Kind.Name, b.Kind.Name), cmp.Compare(a.Namespace(), b.Namespace()))
	})
	c.managed = filter(c.release.Workloads, (*release.Workload).Managed)
}

func indexPods(c *ruleContext) { c.release.IndexPods() }
