package check

import (
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkVolumes finds a volume for one node that two pods need at once. Whether
// they land together is the scheduler's choice, so it forecasts nothing.
func checkVolumes(c *checker) {
	if c.cluster.hasOneNode() {
		return
	}
	for _, w := range c.release.Workloads {
		if !w.Kind.Replicated() || len(w.Affinity()) > 0 || w.SelectsNodes() { // these may be what keeps the pods together
			continue
		}
		for _, claim := range c.release.SharedVolumes(w) {
			switch pods, field := c.pods(w), w.PodField("spec", "volumes"); {
			case !claim.Known || claim.MultiNode:
			case pods > 1:
				c.report(about(finding.SingleNodeClaim, w, field, claim.Name, spelling.Count(pods, "replica")+" mount it"))
			case pods == 1 && c.waitsForSurge(w):
				c.report(about(finding.SingleNodeClaim, w, field, claim.Name, "an upgrade keeps the old pod until the new one is ready"))
			}
		}
	}
}
