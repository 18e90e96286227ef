package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Cluster is what is known of the cluster. Its nodes are alike, have resources
// to spare, and are dealt evenly over the zones.
type Cluster struct {
	// Nodes and Zones are nil if not known. With 0 zones, nodes have no zone label.
	Nodes, Zones *int
	pinnedTo     string
}

// domains returns how many values a topology key has, if that is known.
func (c Cluster) domains(key string) (int, bool) {
	switch {
	case key == release.HostnameKey && c.Nodes != nil:
		return *c.Nodes, true
	case key == release.ZoneKey && c.Zones != nil:
		return *c.Zones, true
	}
	return 0, false
}

// of returns the part of the cluster that some workloads have: one node, if they are all pinned to it.
func (c Cluster) of(workloads ...*release.Workload) Cluster {
	only := workloads[0].OnlyNode()
	if only == "" || slices.ContainsFunc(workloads, func(w *release.Workload) bool { return w.OnlyNode() != only }) {
		return c
	}
	return Cluster{Nodes: new(1), pinnedTo: only}
}

// hasOneNode is false if the number of nodes is not known.
func (c Cluster) hasOneNode() bool { return c.Nodes != nil && *c.Nodes == 1 }

// fits says whether the cluster has that many domains of a topology key.
func (c Cluster) fits(key string, d demand) Outcome {
	domains, known := c.domains(key)
	switch {
	case d.pods+d.daemons <= 1 || known && domains == 0: // anti-affinity ignores nodes that lack the label
		return passes
	case d.daemons > 0 && (known || key == release.HostnameKey):
		return blocked
	case known:
		return Outcome{Blocks: d.pods > domains}
	}
	return dependsOnDomains(key)
}

// shortfall words a demand that does not or may not fit.
func (c Cluster) shortfall(key string, d demand) string {
	if d.daemons > 0 {
		return "a DaemonSet takes every " + release.DomainNoun(key)
	}
	text := "that takes " + spelling.Count(d.pods, release.DomainNoun(key))
	if domains, known := c.domains(key); c.pinnedTo != "" {
		text += ", and the pods are pinned to " + c.pinnedTo
	} else if known {
		text += ", and the cluster has " + spelling.Count(domains, release.DomainNoun(key))
	}
	return text
}

// drainEmptiesDomain blocks if some node is the only one in its domain, of a key whose domains are known.
func (c Cluster) drainEmptiesDomain(key string) Outcome {
	domains, _ := c.domains(key)
	if c.Nodes == nil {
		return dependsOnDomains(release.HostnameKey)
	}
	return Outcome{Blocks: *c.Nodes < 2*domains}
}
