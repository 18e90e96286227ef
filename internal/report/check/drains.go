package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkDrain finds a PDB that runs out during a drain, because the pods that it let go are not replaced.
func (c *checker) checkDrain(cover coverage, evictions int) {
	if c.result.Forecast[Install].Blocks { // the pods that run are then fewer than those counted
		return
	}
	stalls := func(outcome Outcome, why string) {
		c.result.Forecast.note(Drain, outcome)
		if outcome.Blocks {
			c.report(aboutObject(finding.DrainStalls, cover.Object, "spec", cover.evicted, why))
		}
	}
	// Pods that tolerate the cordon are replaced on the same node.
	evictable := slices.DeleteFunc(slices.Clone(cover.evicted), (*release.Workload).ToleratesCordon)
	stranded := 0
	for _, w := range evictable {
		stranded += c.unmovablePods(w)
	}
	if stranded > evictions {
		stalls(blocked, fmt.Sprintf("it allows %s, and %d pods of %s have no other node to go to", spelling.Count(evictions, "eviction"), stranded, names(evictable)))
		return
	}
	for _, w := range evictable {
		c.result.Forecast.note(Drain, c.drainDependency(w, evictions))
		for _, spread := range c.hardSpreads(w) {
			stalls(c.spreadStalls(w, spread, evictions), fmt.Sprintf("the hard spread of %s still counts the drained %s, and so keeps replacements Pending", w, release.DomainNoun(spread.TopologyKey())))
		}
	}
}

// unmovablePods returns how many of a workload's pods are on any one node and fit on no other.
func (c *checker) unmovablePods(w *release.Workload) int {
	if c.cluster.of(w).hasOneNode() || c.staysTogether(w) {
		return c.pods(w)
	}
	if c.onePodOnEveryNode(w) {
		return 1
	}
	return 0
}

// staysTogether reports whether a new pod can start only on the node of the workload's other pods.
func (c *checker) staysTogether(w *release.Workload) bool {
	return slices.ContainsFunc(w.RequiredAffinity(), func(t release.Term) bool { return t.TopologyKey() == release.HostnameKey && t.MatchesOwner() }) ||
		slices.ContainsFunc(c.release.SharedVolumes(w), func(v release.SharedVolume) bool { return v.Known && !v.MultiNode })
}

// drainDependency names what the release does not show, where a drain has to wait for a replacement to be ready.
func (c *checker) drainDependency(w *release.Workload, evictions int) Outcome {
	switch volume := c.release.SingleNodeVolume(w); {
	case c.release.StopsAllAtOnce(w) && w.HasReadinessProbe() && c.pods(w) > 1:
		return Outcome{DependsOn: "whether the standbys of " + w.String() + " turn ready"}
	case c.pods(w) <= evictions || w.ExcludesItself():
		return passes
	case w.SelectsNodes():
		return dependsOnNodesOf(w)
	case len(w.RequiredAffinity()) > 0:
		return Outcome{DependsOn: "where the affinity of " + w.String() + " lets its pods go"}
	case volume != "":
		return dependsOnVolume(volume)
	case w.Device() != "":
		return dependsOnDevice(w)
	}
	return passes
}

// onePodOnEveryNode reports whether a replicated workload's pods exclude each other, and are as many as the nodes.
func (c *checker) onePodOnEveryNode(w *release.Workload) bool {
	nodes, zones := c.cluster.Nodes, c.cluster.Zones
	return nodes != nil && c.pods(w) >= *nodes &&
		(*nodes == 1 || c.excludesItself(w, release.HostnameKey) || zones != nil && *zones > 0 && c.excludesItself(w, release.ZoneKey))
}

// checkCordons finds pods that return to the node that is being drained.
func checkCordons(c *checker) {
	for _, w := range c.release.Workloads {
		if !w.Kind.PerNode && c.pods(w) > 0 && w.ToleratesCordon() {
			c.report(about(finding.CordonTolerated, w, w.PodField("spec", "tolerations")))
		}
	}
}
