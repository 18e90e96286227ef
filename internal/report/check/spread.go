package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkSpreads finds hard spreads that the cluster has too few domains for.
func checkSpreads(c *checker) {
	for _, w := range c.release.Workloads {
		for _, spread := range c.hardSpreads(w) {
			key, pods := spread.TopologyKey(), c.pods(w)
			outcome := c.spreadFits(w, spread, pods)
			c.result.Forecast.note(Install, outcome)
			domains, _ := c.cluster.domains(key)
			cause := fmt.Sprintf("its hard spread over %s", spelling.Count(domains, release.DomainNoun(key)))
			if outcome.Blocks {
				text := fmt.Sprintf("%s has room for %d of its %s", cause, domains*spread.MaxSkew(), spelling.Count(pods, "pod"))
				c.report(about(finding.NoRoom, w, w.PodField("spec", "topologySpreadConstraints"), text))
			} else if outcome == passes && c.waitsForSurge(w) && !slices.Contains(spread.Get("matchLabelKeys").Strings(), w.RevisionLabel()) {
				c.predict(Upgrade, c.spreadFits(w, spread, pods+1), deadlock(w, cause))
			}
		}
	}
}

func (c *checker) hardSpreads(w *release.Workload) []release.Spread {
	return slices.DeleteFunc(w.Spreads(), func(s release.Spread) bool { return !s.Hard() || c.pods(w) == 0 })
}

// spreadFits says whether a hard spread admits that many pods. With fewer
// domains than minDomains, the scheduler counts an empty one that no pod can reach.
func (c *checker) spreadFits(w *release.Workload, spread release.Spread, pods int) Outcome {
	key := spread.TopologyKey()
	least, _ := spread.Get("minDomains").Int()
	switch domains, known := c.cluster.domains(key); {
	case known:
		return Outcome{Blocks: domains == 0 || domains < least && spread.Counts(w) && pods > domains*spread.MaxSkew()}
	case key == release.HostnameKey && least <= 1:
		return passes
	}
	return dependsOnDomains(key)
}

// spreadStalls says whether a hard spread leaves replacements Pending before a drained node is empty.
func (c *checker) spreadStalls(w *release.Workload, spread release.Spread, evictions int) Outcome {
	key, surplus := spread.TopologyKey(), c.pods(w)-evictions
	if !spread.MayStallDrain(w, c.pods(w), evictions) {
		return passes
	}
	domains, known := c.cluster.domains(key)
	if !known {
		return dependsOnDomains(key)
	}
	if domains < 2 || surplus <= (domains-1)*(evictions+spread.MaxSkew()) {
		return passes
	}
	return c.cluster.drainEmptiesDomain(key)
}
