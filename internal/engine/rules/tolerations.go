package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// dropCordonTolerations lets a drain move the pods of a former DaemonSet.
func dropCordonTolerations(c *ruleContext) {
	for _, w := range c.managed {
		tolerations, field := w.PodSpec().Get("tolerations"), w.PodField("spec", "tolerations")
		if !wasDaemonSet(w) || c.allows(finding.CordonTolerated, w) ||
			!slices.ContainsFunc(tolerations.Items(), release.CordonTaint.ToleratedBy) {
			continue
		}
		// The nodes that it is pinned to may be tainted, and it would then run nowhere.
		if w.SelectsNodes() {
			c.report(finding.CordonTolerated, w, field)
			continue
		}
		tolerations.DeleteFunc(release.CordonTaint.ToleratedBy)
		w.PodSpec().Prune("tolerations")
		c.report(finding.TolerationsRemoved, w, field)
	}
}
