package check

import (
	"fmt"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkRollouts finds upgrades that wait for a new pod which has no place.
func checkRollouts(c *checker) {
	for _, w := range c.release.Workloads {
		cause := c.release.Deadlock(w)
		if cause == "" || !c.waitsForSurge(w) {
			continue
		}
		outcome, found := passes, deadlock(w, cause)
		if w.Device() != "" {
			outcome = dependsOnDevice(w)
		}
		cluster := c.cluster.of(w)
		for _, g := range c.groupsOf[w] {
			need := g.need.plus(onePod)
			if w.Kind.PerNode {
				need = demand{daemons: 2} // each new pod is bound to its predecessor's node
			}
			fits := cluster.fits(g.TopologyKey, need)
			if fits == passes && w.SelectsNodes() {
				fits = dependsOnNodesOf(w)
			}
			if !g.SpansRevisions() || worse(outcome, fits) == outcome {
				continue
			}
			outcome, found = fits, deadlock(w, cause+": "+cluster.shortfall(g.TopologyKey, need))
			if places, known := cluster.domains(g.TopologyKey); known && !w.Kind.PerNode && places < c.pods(w) {
				found.Remedy = fmt.Sprintf("Pending pods count as unavailable, so set %s.replicas=%d, and %s", finding.PathOf(w.Name()), places, found.Remedy)
			}
		}
		c.predict(Upgrade, outcome, found)
	}
}

// checkLiveRollouts is checkRollouts on real nodes, where resources count too.
func checkLiveRollouts(c *checker) {
	for _, w := range c.release.Workloads {
		switch {
		case c.pods(w) == 0 || !c.waitsForSurge(w):
		case !w.Kind.PerNode:
			why := c.whyUnschedulable(w)
			c.predict(Upgrade, Outcome{Blocks: why != ""}, deadlock(w, why))
		case c.release.Deadlock(w) != "":
			c.predict(Upgrade, Outcome{Blocks: w.Device() == "", DependsOn: w.Device()}, deadlock(w, c.release.Deadlock(w)))
		}
	}
}

// checkRolloutDowntime finds a Service whose only workload may stop all of its pods at once, though it could surge.
func checkRolloutDowntime(c *checker) {
	for _, service := range c.release.Services() {
		backends := c.backends(service)
		if len(backends) != 1 {
			continue
		}
		w := backends[0]
		unavailable, _ := w.RollingUpdateField("maxUnavailable")
		if w.Kind.SurgesByDefault && w.Surges() && unavailable.RoundDown(c.pods(w)) >= c.pods(w) &&
			len(w.Exclusions()) == 0 && !w.NeedsOwnNode() && w.Device() == "" && c.release.SingleNodeVolume(w) == "" {
			c.report(about(finding.RolloutDowntime, w, "spec.strategy.rollingUpdate.maxUnavailable", spelling.Count(c.pods(w), "pod"), service))
		}
	}
}

// waitsForSurge is false where an operator chooses the strategy.
func (c *checker) waitsForSurge(w *release.Workload) bool {
	return w.Supports("spec."+w.Kind.StrategyKey) && c.release.WaitsForSurge(w)
}

func deadlock(w *release.Workload, cause string) issue {
	return about(finding.RolloutDeadlock, w, "spec."+w.Kind.StrategyKey, cause)
}
