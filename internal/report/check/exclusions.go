package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// An exclusionGroup is the pods that one host port, or one required anti-affinity term, keeps apart.
// Workloads that have the same one share a group, so that it is matched once however many they are.
type exclusionGroup struct {
	release.Exclusion
	// mutual have the exclusion and are matched by it, and excluding only have it.
	mutual, excluding []*release.Workload
	// Those that are only matched are the matches less the absent. excluded is a sample that stands for them all.
	matches  *matchSet
	absent   map[*release.Workload]bool
	excluded []*release.Workload
	// hooks are the hooks that have it.
	hooks []*release.Workload
	// need is the fewest domains that hold all the pods.
	need demand
}

// field is where a workload has the port or the term.
func (g *exclusionGroup) field(w *release.Workload) string {
	if g.Term == nil {
		return w.PodField("spec", "containers")
	}
	return w.PodField("spec", "affinity")
}

func (c *checker) groupExclusions() {
	byID := map[string]*exclusionGroup{}
	c.groupsOf = map[*release.Workload][]*exclusionGroup{}
	for _, w := range slices.Concat(c.release.Workloads, c.release.Hooks) {
		if w.Hook == "" && c.pods(w) == 0 || w.Hook != "" && w.Kind.LongRunning() {
			continue
		}
		for _, e := range w.Exclusions() {
			g := byID[e.ID()]
			if g == nil {
				g = &exclusionGroup{Exclusion: e}
				byID[e.ID()], c.groups = g, append(c.groups, g)
			}
			side := &g.excluding
			if w.Hook != "" {
				side = &g.hooks
			} else if e.Excludes(w) {
				side, g.Exclusion, c.groupsOf[w] = &g.mutual, e, append(c.groupsOf[w], g)
			}
			if last := len(*side) - 1; last < 0 || (*side)[last] != w { // a pod may repeat a term
				*side = append(*side, w)
			}
		}
	}
	matchSets := map[string]*matchSet{}
	for _, g := range c.groups {
		id := g.WithoutNegations().ID()
		if matchSets[id] == nil {
			matchSets[id] = c.newMatchSet(g.Exclusion)
		}
		g.matches, g.absent = matchSets[id], map[*release.Workload]bool{}
		for _, w := range slices.Concat(g.mutual, c.release.LeftOut(g.Scope())) {
			if c.pods(w) > 0 {
				g.absent[w] = true
			}
		}
		g.excluded = g.matches.sample(g.absent)
		packed := func(w *release.Workload) demand { return c.packedDemand(w, g.TopologyKey) }
		g.need = c.mutualDemand(g).plus(largestDemand(g.excluding, packed)).plus(largestDemand(g.excluded, packed))
	}
}
