package check

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkVolumes finds a volume for one node that two pods need at once.
func checkVolumes(c *checker) {
	for _, w := range c.release.Workloads {
		stage, why := Install, spelling.Count(c.pods(w), "replica")+" mount it"
		if c.pods(w) == 1 && c.waitsForSurge(w) {
			stage, why = Upgrade, "an upgrade keeps the old pod until the new one is ready"
		} else if c.pods(w) < 2 {
			continue
		}
		for _, volume := range c.release.SharedVolumes(w) {
			found := about(finding.SingleNodeClaim, w, w.PodField("spec", "volumes"), volume.Name, why)
			switch {
			case !w.Kind.Replicated() || volume.MultiNode:
			case volume.OnePod:
				c.predict(stage, blocked, found)
			case c.cluster.of(w).hasOneNode() || len(w.Affinity()) > 0: // which may be what keeps the pods together
			case !volume.Known:
				c.result.Forecast.note(stage, dependsOnVolume(volume.Name))
			case w.SelectsNodes():
				c.result.Forecast.note(stage, dependsOnNodesOf(w))
			case c.cluster.Nodes == nil:
				c.predict(stage, dependsOnDomains(release.HostnameKey), found)
			default: // The scheduler prefers a node that has none of the workload's pods.
				c.predict(stage, blocked, found)
			}
		}
	}
}
