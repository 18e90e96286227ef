package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// extractEmbedded makes an object of the release from each workload that can change kind only outside its resource.
func extractEmbedded(c *ruleContext) {
	for _, w := range filter(c.managed, func(w *release.Workload) bool { return wantedKind(w) != w.Kind }) {
		resource := w.Resource()
		if list, requiredReason := c.release.Extract(w); requiredReason != "" {
			c.report(finding.OperatorNeedsIt, w, "spec", w.Name(), requiredReason)
			w.Settings.Kind = ""
		} else if list != "" {
			c.reportOn(finding.Lifted, resource, list, w, w.Name())
		}
	}
}

func writeBackEmbedded(c *ruleContext) {
	for _, w := range c.managed {
		if w.WriteBack() {
			c.report(finding.FieldConverted, w, "kind", "written out, as the resource's validation needs it")
		}
	}
}
