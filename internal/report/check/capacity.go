package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkCapacity finds more pods than places to put them.
func checkCapacity(c *checker) {
	reported := map[*release.Workload]bool{}
	for _, g := range c.groups {
		if len(g.mutual) == 0 && (len(g.excluding) == 0 || len(g.excluded) == 0) {
			continue
		}
		members := slices.Concat(g.mutual, g.excluding, g.excluded)
		cluster := c.cluster.of(members...)
		outcome := cluster.fits(g.TopologyKey, g.need)
		if outcome == passes && g.need.pods > 1 && slices.ContainsFunc(members, (*release.Workload).SelectsNodes) {
			outcome = dependsOnNodesOf(members[0])
		}
		c.result.Forecast.note(Install, outcome)
		// Any release needs some number of nodes, so that alone is no finding.
		if !outcome.Blocks || reported[members[0]] {
			continue
		}
		whose := "its pods"
		if len(members) > 1 {
			whose += " and those of " + g.matches.names(g.absent, slices.Concat(g.mutual, g.excluding)[1:])
		}
		text := fmt.Sprintf("%s keeps %s apart: %s", g.String(), whose, cluster.shortfall(g.TopologyKey, g.need))
		i := about(finding.NoRoom, members[0], g.field(members[0]), text)
		if i.concerned = members; members[0].Kind.PerNode {
			i.Remedy = "give the pods other ports or labels, or nodes of their own"
		}
		c.report(i)
		for _, w := range g.mutual {
			reported[w] = true
		}
	}
}

// checkPendingPods finds pods that fit on none of the real nodes.
func checkPendingPods(c *checker) {
	pending := map[*scheduler.Owner]int{}
	for _, p := range c.live.Pods {
		if p.Unschedulable != "" && c.inScope(p) {
			pending[p.Owner]++
		}
	}
	for _, p := range c.live.Pods {
		if count := pending[p.Owner]; count > 0 && p.Unschedulable != "" {
			delete(pending, p.Owner)
			found := finding.NoRoom.New(p.Owner.String(), "", p.Owner.Name, "has no node for "+spelling.Count(count, "pod")+": "+p.Unschedulable)
			c.report(issue{Finding: found, namespace: p.Namespace(), concerned: c.workloadOf(p.Owner)})
		}
	}
}
