// Package rules holds the rewrites, one a file. A rule sees the whole release
// and its settings, does no I/O, and reports each edit as a finding.
package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// order is the sequence of rules. Each may rely on those above it.
var order = []func(*Pass){
	// What the pods are.
	liftFromHosts,
	overridePods,
	convertKinds,
	patchConverted,
	indexPods,
	labelDaemonSets,
	followReferences,
	addHeadlessServices,
	setReplicas,
	dropCordonTolerations,
	setStrategies,
	// How they are kept available.
	setBudgets,
	placePods,
	unblockRollouts,
	setTraffic,
	refuseHarmfulConversions,
	// How tests stay out of their way.
	narrowAntiAffinity,
	isolateTests,
	// What is left.
	writeBackToHosts,
	patchAdded,
	reportUnusedSettings,
}

// LiveSelector returns the matchLabels of a DaemonSet in the cluster, or nil if there is none.
type LiveSelector func(namespace, name string) map[string]string

// OtherBudgets returns the cluster's budgets in a namespace, less the release's own.
type OtherBudgets func(namespace string) []release.Budget

// Pass is one run of the rules over a release.
type Pass struct {
	*release.Release
	Layers       settings.Layers
	Live         LiveSelector // may be nil
	OtherBudgets OtherBudgets // may be nil
	Findings     []finding.Finding

	// editable are the workloads that settings apply to and do not skip.
	editable []*release.Workload
	// switched are those whose kind this pass changed.
	switched []*release.Workload
	// formerServices finds those that were StatefulSets by their serviceName.
	formerServices map[string]*release.Workload
	patches        []*patch
	uses           uses
}

// Apply runs the rules. Every reshapable workload must have its settings.
func (p *Pass) Apply() {
	// Sorted, so that no edit depends on the order of documents.
	slices.SortStableFunc(p.Workloads, func(a, b *release.Workload) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Kind.Name, b.Kind.Name), cmp.Compare(a.Namespace(), b.Namespace()))
	})
	for _, w := range p.Workloads {
		if isEditable(w) {
			p.editable = append(p.editable, w)
		}
	}
	for _, rule := range order {
		rule(p)
	}
}

// IsolateTests runs only the rule that edits test pods.
func (p *Pass) IsolateTests() {
	indexPods(p)
	isolateTests(p)
}

func indexPods(p *Pass) { p.IndexPods() }

func writeBackToHosts(p *Pass) {
	for _, w := range p.editable {
		if w.Host != nil && w.Host.WriteBack() {
			p.report(&finding.FieldConverted, w, "kind", "written out, as the resource's validation needs it")
		}
	}
}

func isEditable(w *release.Workload) bool { return w.Settings != nil && !w.Settings.Skipped() }

// takesDefaults is false for a custom resource, unless the user asked for another kind.
func takesDefaults(w *release.Workload) bool { return w.Host == nil || w.Converted() }

// takesPlacementFixes is also true where the user's own placement may call for them.
func takesPlacementFixes(w *release.Workload) bool {
	return takesDefaults(w) || w.Settings.AntiAffinity.Mode != ""
}
