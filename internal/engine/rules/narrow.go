package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// narrowAntiAffinity frees test pods without seeing them, as it must under
// Helm 3: a term that also requires a controller's label matches no bare pod.
func narrowAntiAffinity(p *Pass) {
	labelByScope := map[string]string{} // many workloads may share one term
	for _, w := range p.editable {
		if !takesPlacementFixes(w) || !p.Layers.IsolateTests(w.Source) {
			continue
		}
		for _, term := range w.RequiredAntiAffinity() {
			scope := term.Scope()
			label, known := labelByScope[scope.ID()]
			if !known {
				label = p.commonRevisionLabel(scope)
				labelByScope[scope.ID()] = label
			}
			// Naming the key twice would have every pod rejected.
			if label == "" || scope.Reads(label) ||
				slices.Contains(slices.Concat(term.Node.Get("matchLabelKeys").Strings(), term.Node.Get("mismatchLabelKeys").Strings()), label) {
				continue
			}
			release.Requirement{Key: label, Operator: release.Exists}.AddTo(term.Node.Get("labelSelector"))
			p.report(&finding.TermNarrowed, w, term.Field(), label)
		}
	}
}

// commonRevisionLabel returns the controller's label if all pods in scope are known to be of one kind, else "".
func (p *Pass) commonRevisionLabel(scope release.Scope) string {
	var first *release.Workload
	for w := range p.Select(scope) {
		first = cmp.Or(first, w)
		if w.Kind != first.Kind || w.RevisionLabel() != first.RevisionLabel() || p.LendsTemplate(w) {
			return ""
		}
	}
	if first == nil || p.Outsiders(scope) != nil {
		return ""
	}
	return first.RevisionLabel()
}
