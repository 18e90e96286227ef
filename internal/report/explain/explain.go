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

// Row is one workload. Before is nil if it is new, and After if it is removed.
type Row struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Before    *State `json:"before"`
	After     *State `json:"after"`
	// Restart says whether the pods from before are replaced.
	Restart string `json:"restart"`
}

// New compares a release with its original.
func New(after rules.Result) Explanation {
	return Explanation{Workloads: rows(after.Original, after.Release, Restart), Findings: after.Findings.Of(finding.Change, finding.Warning, finding.Error), Notes: after.Findings.Of(finding.Note)}
}

func rows(before, after *release.Release, restart func(before, after *release.Workload) string) []Row {
	type identity struct{ namespace, name string }
	identify := func(w *release.Workload) identity { return identity{w.Namespace(), w.Name()} }

	oldStates, newStates := states(before), states(after)
	unpaired := map[identity][]*release.Workload{}
	for _, w := range shown(before) {
		unpaired[identify(w)] = append(unpaired[identify(w)], w)
	}
	rows := []Row{}
	for _, w := range shown(after) {
		row := Row{Name: w.Name(), Namespace: w.Namespace(), After: newStates[w], Restart: "new"}
		if olds := unpaired[identify(w)]; len(olds) > 0 {
			// The kind that the chart gives tells namesakes apart.
			i := max(0, slices.IndexFunc(olds, func(old *release.Workload) bool { return old.ChartKind == w.ChartKind }))
			olds[0], olds[i] = olds[i], olds[0]
			row.Before, row.Restart, unpaired[identify(w)] = oldStates[olds[0]], restart(olds[0], w), olds[1:]
			delete(oldStates, olds[0])
		}
		rows = append(rows, row)
	}
	for _, w := range shown(before) {
		if state := oldStates[w]; state != nil {
			rows = append(rows, Row{Name: w.Name(), Namespace: w.Namespace(), Before: state, Restart: "removed"})
		}
	}
	return rows
}

// shown returns the workloads that keep pods running.
func shown(r *release.Release) []*release.Workload {
	return slices.DeleteFunc(slices.Clone(r.Workloads), func(w *release.Workload) bool { return !w.Kind.LongRunning() })
}

// Restart judges by the manifests alone.
func Restart(before, after *release.Workload) string {
	switch {
	case before.Kind != after.Kind:
		return "yes"
	case before.Template().Equal(after.Template()):
		return "no"
	}
	return Replacement(after)
}

// Replacement says when the pods follow a change to their template.
func Replacement(w *release.Workload) string {
	switch {
	case w.Spec().Get("paused").IsTrue():
		return "on resume"
	case !w.Kind.Reshapable() || w.Strategy().Get("type").Text() == "OnDelete":
		return "on delete"
	}
	return "yes"
}
