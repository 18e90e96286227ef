package check

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checkRollouts finds upgrades that wait for a new pod which has no place.
func checkRollouts(c *checker) {
	for _, w := range c.release.Workloads {
		cause := c.release.Deadlock(w)
		if cause == "" || !c.waitsForSurge(w) {
			continue
		}
		var outcome Outcome
		var why string
		for _, g := range c.groupsOf[w] {
			need := g.need.plus(onePod)
			if w.Kind.PerNode {
				need = demand{daemons: 2} // each new pod is bound to its predecessor's node
			}
			if fits := c.cluster.fits(g.TopologyKey, need); g.SpansRevisions() && worse(outcome, fits) != outcome {
				outcome, why = fits, c.cluster.shortfall(g.TopologyKey, need)
			}
		}
		c.predict(Upgrade, outcome, deadlock(w, cause+": "+why))
	}
}

// waitsForSurge is false where an operator chooses the strategy.
func (c *checker) waitsForSurge(w *release.Workload) bool {
	return w.Supports("spec."+w.Kind.StrategyKey) && c.release.WaitsForSurge(w)
}

func deadlock(w *release.Workload, cause string) issue {
	return about(finding.RolloutDeadlock, w, "spec."+w.Kind.StrategyKey, cause)
}
