package check

import (
	"maps"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// A matchSet is the running workloads that an exclusion would match without its negations. A shared term
// becomes one for each workload once each leaves its own pods out, and those terms share one set.
type matchSet struct {
	all []*release.Workload
	// alike groups those that no forecast tells apart.
	alike [][]*release.Workload
	// sortedNames are the keys of named, which counts the workloads that have each.
	sortedNames []string
	named       map[string]int
}

func (c *checker) newMatchSet(e release.Exclusion) *matchSet {
	type traits struct {
		onlyNode                   string
		selectsNodes, allowsNoRoom bool
		packed, spread             demand
	}
	found, alike := &matchSet{named: map[string]int{}}, map[traits][]*release.Workload{}
	for w := range c.release.Excluded(e.WithoutNegations()) {
		if c.pods(w) > 0 {
			t := traits{w.OnlyNode(), w.SelectsNodes(), w.Allows(finding.NoRoom.ID, c.settings), c.packedDemand(w, e.TopologyKey), c.spreadDemand(w)}
			found.all, alike[t] = append(found.all, w), append(alike[t], w)
			found.named[w.String()]++
		}
	}
	found.alike, found.sortedNames = slices.Collect(maps.Values(alike)), slices.Sorted(maps.Keys(found.named))
	return found
}

// sample returns the first workload that is not absent, then one of each sort.
func (m *matchSet) sample(absent map[*release.Workload]bool) (sample []*release.Workload) {
	for _, workloads := range slices.Concat([][]*release.Workload{m.all}, m.alike) {
		if i := slices.IndexFunc(workloads, func(w *release.Workload) bool { return !absent[w] }); i >= 0 {
			sample = append(sample, workloads[i])
		}
	}
	return sample
}

// names lists the set without some of its workloads, and with others.
func (m *matchSet) names(absent map[*release.Workload]bool, others []*release.Workload) string {
	change := map[string]int{}
	for w := range absent {
		change[w.String()]--
	}
	for _, w := range others {
		change[w.String()]++
	}
	var first []string
	total := len(m.named)
	for name, by := range change {
		if m.named[name]+by > 0 {
			first = append(first, name)
		}
		total += min(m.named[name]+by, 1) - min(m.named[name], 1)
	}
	for _, name := range m.sortedNames[:min(len(m.named), spelling.MostListed+len(change))] {
		if _, changed := change[name]; !changed {
			first = append(first, name)
		}
	}
	return spelling.ListFirst(first, total)
}
