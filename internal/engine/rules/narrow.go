package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// narrowAntiAffinity frees test pods without seeing them, as it must under
// Helm 3: a term that also requires a controller's label matches no bare pod.
func narrowAntiAffinity(c *ruleContext) {
	labelByScope := map[string]string{} // many workloads may share one term
	for _, w := range c.managed {
		if !takesSchedulingFixes(w) || !c.settings.IsolateTests(w.Source) {
			continue
		}
		for _, term := range w.RequiredAntiAffinity() {
			scope := term.Scope()
			label, known := labelByScope[scope.ID()]
			if !known {
				label = commonRevisionLabel(c, scope)
				labelByScope[scope.ID()] = label
			}
			// Naming the key twice would have every pod rejected.
			if label == "" || scope.Reads(label) ||
				slices.Contains(slices.Concat(term.Node.Get("matchLabelKeys").Strings(), term.Node.Get("mismatchLabelKeys").Strings()), label) {
				continue
			}
			release.Requirement{Key: label, Operator: release.Exists}.AddTo(term.Node.Get("labelSelector"))
			c.report(finding.TermNarrowed, w, term.Field(), label)
		}
	}
}

// commonRevisionLabel returns the controller's label if all pods in scope are known to be of one kind, else "".
func commonRevisionLabel(c *ruleContext, scope release.Scope) string {
	var first *release.Workload
	for w := range c.release.Select(scope) {
		first = cmp.Or(first, w)
		if w.Kind != first.Kind || w.RevisionLabel() != first.RevisionLabel() || c.release.IsWorkloadRef(w) {
			return ""
		}
	}
	if first == nil || c.release.ExternalLabels(scope) != nil {
		return ""
	}
	return first.RevisionLabel()
}
