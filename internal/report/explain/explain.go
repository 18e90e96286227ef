// Package explain shows what the post-renderer does to a release.
package explain

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Explanation is a release before and after the post-renderer.
type Explanation struct {
	Workloads []Row             `json:"workloads"`
	Findings  []finding.Finding `json:"findings"`
	// Notes say why defaults are missing.
	Notes []finding.Finding `json:"notes"`
	// Diff is a unified diff, if one was asked for.
	Diff string `json:"diff,omitempty"`
}

// Row is one workload. Before is nil if a patch made it, and After if one removed it.
type Row struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Before    *State `json:"before"`
	After     *State `json:"after"`
	// Restart says whether pods that run as the chart rendered them are replaced.
	Restart string `json:"restart"`
}

// New compares a release with its original.
func New(after rules.Result) Explanation {
	before := after.Original
	type identity struct{ namespace, name string }
	identify := func(w *release.Workload) identity { return identity{w.Namespace(), w.Name()} }

	oldStates, newStates := states(before), states(after.Release)
	unpaired := map[identity][]*release.Workload{}
	for _, w := range shown(before) {
		unpaired[identify(w)] = append(unpaired[identify(w)], w)
	}
	e := Explanation{Workloads: []Row{}, Findings: after.Findings.Of(finding.Change, finding.Warning, finding.Error), Notes: after.Findings.Of(finding.Note)}
	for _, w := range shown(after.Release) {
		row := Row{Name: w.Name(), Namespace: w.Namespace(), After: newStates[w], Restart: "new"}
		if olds := unpaired[identify(w)]; len(olds) > 0 {
			// The line tells namesakes apart, and stays with an object through every edit.
			i := max(0, slices.IndexFunc(olds, func(old *release.Workload) bool { return old.Resource().Node.Line() == w.Resource().Node.Line() }))
			olds[0], olds[i] = olds[i], olds[0]
			row.Before, row.Restart, unpaired[identify(w)] = oldStates[olds[0]], restart(olds[0], w), olds[1:]
			delete(oldStates, olds[0])
		}
		e.Workloads = append(e.Workloads, row)
	}
	for _, w := range shown(before) {
		if state := oldStates[w]; state != nil {
			e.Workloads = append(e.Workloads, Row{Name: w.Name(), Namespace: w.Namespace(), Before: state, Restart: "removed"})
		}
	}
	return e
}

// shown returns the workloads that keep pods running.
func shown(r *release.Release) []*release.Workload {
	return slices.DeleteFunc(slices.Clone(r.Workloads), func(w *release.Workload) bool { return !w.Kind.LongRunning() })
}

func restart(before, after *release.Workload) string {
	switch {
	case before.Kind != after.Kind:
		return "yes"
	case before.Template().Equal(after.Template()):
		return "no"
	case !after.Kind.Reshapable() || after.Strategy().Get("type").Text() == "OnDelete":
		return "on delete"
	}
	return "yes"
}
