package rules

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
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
	selections := selectionsOfTests(c)
	if len(selections) == 0 {
		return
	}
	needs := labelRequirements(c, tests)
	for _, test := range tests {
		isolate(c, test, selections[test], needs[test])
	}
}

func isolatesTests(c *ruleContext, w *release.Workload) bool {
	return valuesschema.OnByDefault(c.settings.IsolateTests(w.Source))
}

func isolate(c *ruleContext, test *release.Workload, selections []release.Selection, needs *labelNeeds) {
	var removed []string
	for {
		keys := labelsToRemove(test, selections, needs)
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
		c.report(finding.TestIsolated, test, field, spelling.List(removed))
	}
	if countMatches(selections, test) > 0 {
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
	selections := selectionsOfTests(c)
	for _, conflict := range c.testConflicts {
		for _, selection := range filter(selections[conflict.test], func(s release.Selection) bool { return s.Matches(conflict.test) }) {
			c.report(finding.TestConflict, conflict.test, conflict.test.PodField("metadata", "labels"), selection, conflict.needs.reason(selection))
		}
	}
}

// selectionsOfTests includes those that would match only once a label is gone.
func selectionsOfTests(c *ruleContext) map[*release.Workload][]release.Selection {
	selections := map[*release.Workload][]release.Selection{}
	for _, selection := range c.release.Selections() {
		for test := range c.release.SelectTests(release.Scope{Selector: selection.WithoutNegations(), Namespaces: selection.Namespaces}) {
			selections[test] = append(selections[test], selection)
		}
	}
	return selections
}

// mostLabelsTried bounds the exhaustive search. A pod with more is freed in several rounds.
const mostLabelsTried = 10

// labelsToRemove returns the labels whose loss frees the pod from the most selectors, and among those the fewest.
func labelsToRemove(test *release.Workload, selections []release.Selection, needs *labelNeeds) []string {
	keys := removableLabels(test, selections, needs)
	type score struct{ matched, removed, unselected int }
	var bestKeys []string
	best := score{matched: countMatches(selections, test)}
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
		s := score{countMatches(selections, pod), len(without), len(needs.egress) - countMatches(needs.egress, pod)}
		if cmp.Or(s.matched-best.matched, s.removed-best.removed, s.unselected-best.unselected) < 0 {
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
func removableLabels(test *release.Workload, selections []release.Selection, needs *labelNeeds) []string {
	readers := map[string]int{}
	for _, selection := range selections {
		for _, requirement := range selection.Requirements() {
			if _, has := test.Labels()[requirement.Key]; has && !needs.reads(requirement.Key) && selection.Matches(test) {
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

// IsolateHooks returns the hooks, in order, with their test pods freed from the selectors in a manifest
// that is already reshaped. Helm 3 shows a post-renderer no hooks.
func IsolateHooks(manifest string, hooks []string, values settings.Values) ([]string, finding.List) {
	input := Input{Manifests: [][]byte{[]byte(manifest)}, Values: values, Mode: testsOnly}
	for _, hook := range hooks {
		input.Manifests = append(input.Manifests, []byte(hook))
	}
	result, isolated := Run(input), make([]string, len(hooks))
	for i := range hooks {
		isolated[i] = string(result.Release.Bytes(i + 1))
	}
	return isolated, result.Findings
}
