package rules

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// isolateTests takes from each test pod the fewest labels that free it from the release's selectors.
func isolateTests(p *Pass) {
	tests := filter(p.Hooks, func(w *release.Workload) bool { return w.IsTestPod() && p.Layers.IsolateTests(w.Source) })
	if len(tests) == 0 {
		return
	}
	// These include selectors that would match only once a label is gone.
	hazards := map[*release.Workload][]release.Selection{}
	for _, selection := range p.Selections() {
		for test := range p.SelectTests(release.Scope{Selector: selection.Loosened(), Namespaces: selection.Namespaces}) {
			hazards[test] = append(hazards[test], selection)
		}
	}
	if len(hazards) == 0 {
		return
	}
	needs := p.testNeeds(tests)
	for _, test := range tests {
		p.isolate(test, hazards[test], needs[test])
	}
}

func (p *Pass) isolate(test *release.Workload, hazards []release.Selection, needs *needs) {
	var removed []string
	for {
		keys := bestRemoval(test, hazards, needs)
		if len(keys) == 0 {
			break
		}
		test.Template().Get("metadata", "labels").Delete(keys...)
		test.LabelsChanged()
		removed = append(removed, keys...)
	}
	field := test.PodField("metadata", "labels")
	if len(removed) > 0 {
		test.Template().Get("metadata").Prune("labels")
		p.report(&finding.TestIsolated, test, field, spelling.List(removed))
	}
	for _, hazard := range hazards {
		if hazard.Matches(test) {
			p.report(&finding.TestConflict, test, field, hazard, needs.reason(hazard))
		}
	}
}

// mostLabelsTried bounds the exhaustive search. A pod with more is freed in several rounds.
const mostLabelsTried = 10

// bestRemoval returns the labels whose loss frees the pod from the most selectors, and among those the fewest.
func bestRemoval(test *release.Workload, hazards []release.Selection, needs *needs) []string {
	keys := removableLabels(test, hazards, needs)
	type score struct{ caught, removed, unselected int }
	var bestKeys []string
	best := score{caught: countMatches(hazards, test)}
	for subset := uint(1); subset < 1<<len(keys); subset++ {
		if best.caught == 0 && bits.OnesCount(subset) > best.removed {
			continue
		}
		labels, without := maps.Clone(test.Labels()), []string(nil)
		for i, key := range keys {
			if subset&(1<<i) != 0 {
				delete(labels, key)
				without = append(without, key)
			}
		}
		pod := test.As(test.Kind, labels)
		if !needs.metBy(pod) {
			continue
		}
		s := score{countMatches(hazards, pod), len(without), len(needs.wished) - countMatches(needs.wished, pod)}
		if cmp.Or(s.caught-best.caught, s.removed-best.removed, s.unselected-best.unselected) < 0 {
			best, bestKeys = s, without
		}
	}
	return bestKeys
}

func countMatches[S interface{ Matches(*release.Workload) bool }](selectors []S, pod *release.Workload) (count int) {
	for _, selector := range selectors {
		if selector.Matches(pod) {
			count++
		}
	}
	return count
}

// removableLabels lists the labels that some matching selector reads, those to give up first at the front.
func removableLabels(test *release.Workload, hazards []release.Selection, needs *needs) []string {
	readers := map[string]int{}
	for _, hazard := range hazards {
		for _, requirement := range hazard.Requirements() {
			if _, has := test.Labels()[requirement.Key]; has && !needs.reads(requirement.Key) && hazard.Matches(test) {
				readers[requirement.Key]++
			}
		}
	}
	// Tools find a release's pods by these, to show their logs.
	namesRelease := func(key string) int {
		if key == "release" || strings.HasSuffix(key, "/instance") {
			return 1
		}
		return 0
	}
	keys := slices.SortedFunc(maps.Keys(readers), func(a, b string) int {
		return cmp.Or(readers[b]-readers[a], namesRelease(a)-namesRelease(b), cmp.Compare(a, b))
	})
	keys = keys[:min(len(keys), mostLabelsTried)]
	slices.SortStableFunc(keys, func(a, b string) int { return namesRelease(a) - namesRelease(b) })
	return keys
}
