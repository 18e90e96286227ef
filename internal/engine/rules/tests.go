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
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// isolateTests takes from each test pod the fewest labels that free it from the release's selectors.
func isolateTests(c *ruleContext) {
	tests := filter(c.release.Hooks, func(w *release.Workload) bool { return w.IsTestPod() && isolatesTests(c, w) })
	if len(tests) == 0 {
		return
	}
	scopes := scopesOverTests(c)
	if len(scopes) == 0 {
		return
	}
	needs := labelRequirements(c, tests)
	for _, test := range tests {
		isolate(c, test, scopes[test], needs[test])
	}
}

func isolatesTests(c *ruleContext, w *release.Workload) bool {
	return valuesschema.OnByDefault(c.settings.IsolateTests(w.Source))
}

func isolate(c *ruleContext, test *release.Workload, scopes []*sharedScope, needs *labelNeeds) {
	var removed []string
	for {
		keys := labelsToRemove(test, scopes, needs)
		if len(keys) == 0 {
			break
		}
		c.release.DeletePodLabels(test, keys...)
		removed = append(removed, keys...)
	}
	field := test.PodField("metadata", "labels")
	if len(removed) > 0 {
		test.Template().Get("metadata").Prune("labels")
		c.report(finding.TestIsolated, test, field, spelling.List(removed))
	}
	if countSelections(scopes, test) > 0 {
		c.testConflicts = append(c.testConflicts, testConflict{test, needs})
	}
}

type testConflict struct {
	test  *release.Workload
	needs *labelNeeds
}

// reportTestConflicts warns of the selectors that neither losing labels nor narrowing has freed a test pod from.
func reportTestConflicts(c *ruleContext) {
	if len(c.testConflicts) == 0 {
		return
	}
	selections := map[*release.Workload][]release.Selection{}
	for selection := range c.release.Selections() {
		for test := range c.release.SelectTests(selection.Scope) {
			selections[test] = append(selections[test], selection)
		}
	}
	for _, conflict := range c.testConflicts {
		for _, selection := range selections[conflict.test] {
			c.report(finding.TestConflict, conflict.test, conflict.test.PodField("metadata", "labels"), selection, conflict.needs.reason(selection))
		}
	}
}

// sharedScope is a scope, and how many selections have it.
type sharedScope struct {
	release.Scope
	selections int
}

// testScopes lists for each test pod the scopes that match it, or would once a label is gone.
type testScopes struct {
	release *release.Release
	of      map[*release.Workload][]*sharedScope
	shared  map[string]*sharedScope
}

func newTestScopes(c *ruleContext) testScopes {
	return testScopes{c.release, map[*release.Workload][]*sharedScope{}, map[string]*sharedScope{}}
}

func (t testScopes) add(scope release.Scope) {
	id := scope.ID()
	if t.shared[id] == nil {
		t.shared[id] = &sharedScope{Scope: scope}
		for test := range t.release.SelectTests(scope.WithoutNegations()) {
			t.of[test] = append(t.of[test], t.shared[id])
		}
	}
	t.shared[id].selections++
}

func scopesOverTests(c *ruleContext) map[*release.Workload][]*sharedScope {
	scopes := newTestScopes(c)
	labelled := slices.ContainsFunc(c.release.Hooks, func(w *release.Workload) bool {
		return w.Template().Get("metadata", "labels", release.WorkloadLabel) != nil
	})
	// The terms that leave out their own workload are all one to a test pod.
	alwaysHolds := func(r release.Requirement) bool { return !labelled && r.Key == release.WorkloadLabel && r.IsNegation() }
	for selection := range c.release.Selections() {
		scopes.add(selection.Without(alwaysHolds))
	}
	return scopes.of
}

// mostLabelsTried bounds the exhaustive search. A pod with more is freed in several rounds.
const mostLabelsTried = 10

// labelsToRemove returns the labels whose loss frees the pod from the most selectors, and among those the fewest.
func labelsToRemove(test *release.Workload, scopes []*sharedScope, needs *labelNeeds) []string {
	keys := removableLabels(test, scopes, needs)
	type score struct{ matched, removed, unselected int }
	var bestKeys []string
	best := score{matched: countSelections(scopes, test)}
	for subset := uint(1); subset < 1<<len(keys); subset++ {
		if best.matched == 0 && bits.OnesCount(subset) > best.removed {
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
		s := score{countSelections(scopes, pod), len(without), -countSelections(needs.egress, pod)}
		if cmp.Or(s.matched-best.matched, s.removed-best.removed, s.unselected-best.unselected) < 0 {
			best, bestKeys = s, without
		}
	}
	return bestKeys
}

func countSelections(scopes []*sharedScope, pod *release.Workload) (count int) {
	for _, scope := range scopes {
		if scope.Matches(pod) {
			count += scope.selections
		}
	}
	return count
}

// removableLabels lists the labels that some matching selector reads, those to give up first at the front.
func removableLabels(test *release.Workload, scopes []*sharedScope, needs *labelNeeds) []string {
	readers := map[string]int{}
	for _, scope := range scopes {
		if !scope.Matches(test) {
			continue
		}
		for _, requirement := range scope.Requirements() {
			if _, has := test.Labels()[requirement.Key]; has && !needs.reads(requirement.Key) {
				readers[requirement.Key] += scope.selections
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
