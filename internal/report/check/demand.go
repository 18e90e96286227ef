package check

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// demand is a number of domains that pods need to themselves.
type demand struct {
	pods int
	// daemons counts DaemonSets, each of which needs every domain.
	daemons int
}

func (d demand) plus(other demand) demand {
	return demand{d.pods + other.pods, d.daemons + other.daemons}
}

func larger(a, b demand) demand {
	if cmp.Or(a.daemons-b.daemons, a.pods-b.pods) < 0 {
		return b
	}
	return a
}

var onePod = demand{pods: 1}

// pods returns how many pods a workload keeps running at the least. A DaemonSet counts as 1 if the nodes are not known.
func (c *checker) pods(w *release.Workload) int {
	switch {
	case !w.Kind.LongRunning():
		return 0
	case !w.Kind.PerNode:
		return c.release.MinReplicas(w)
	case c.cluster.Nodes != nil && onEveryNode(w):
		return *c.cluster.Nodes
	}
	return 1
}

// onEveryNode reports whether a workload is a DaemonSet that picks no nodes but Linux ones.
func onEveryNode(w *release.Workload) bool {
	if !w.Kind.PerNode || w.SelectsNodes() {
		return false
	}
	for _, field := range [][]string{{"nodeSelector"}, {"affinity", "nodeAffinity", release.RequiredTerms}} {
		for node := range w.PodSpec().Get(field...).Walk() {
			if node.Text() == "windows" || node.Key() == archKey || node.Text() == archKey {
				return false
			}
		}
	}
	return true
}

const archKey = "kubernetes.io/arch"

// spreadDemand returns the domains that a workload takes when each of its pods has one to itself.
func (c *checker) spreadDemand(w *release.Workload) demand {
	switch {
	case !w.Kind.PerNode:
		return demand{pods: c.pods(w)}
	case !onEveryNode(w):
		return demand{} // it may run on other nodes than the pods that it excludes
	}
	return demand{daemons: 1}
}

// packedDemand returns the domains that a workload takes when its pods share all that they may.
func (c *checker) packedDemand(w *release.Workload, key string) demand {
	if w.Kind.PerNode || c.excludesItself(w, key) {
		return c.spreadDemand(w)
	}
	return onePod
}

func (c *checker) excludesItself(w *release.Workload, key string) bool {
	return slices.ContainsFunc(c.groupsOf[w], func(g *exclusionGroup) bool { return g.TopologyKey == key })
}

func (c *checker) mutualDemand(g *exclusionGroup) (sum demand) {
	for _, w := range g.mutual {
		if w.Kind.PerNode && g.TopologyKey != release.HostnameKey { // a domain may have several nodes
			sum.pods += c.pods(w)
		} else {
			sum = sum.plus(c.spreadDemand(w))
		}
	}
	return sum
}

// largestDemand returns the largest demand among workloads that may share domains with each other.
func largestDemand(workloads []*release.Workload, demandOf func(*release.Workload) demand) (largest demand) {
	for _, w := range workloads {
		largest = larger(largest, demandOf(w))
	}
	return largest
}
