package rules

import (
	"strings"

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

// refuseOperatorLimits finds the changes of kind that an operator would not carry out.
func refuseOperatorLimits(c *ruleContext) {
	for _, w := range c.converted {
		if needs := w.KindNeeds[w.Kind.Name]; needs != "" {
			c.report(finding.OperatorFeature, w, "kind", w.Kind.Name, needs)
		}
	}
	for _, w := range c.release.Workloads {
		running := c.cluster.RunningResource(w)
		// A change that is the chart's own is left to the operator, as under plain Helm.
		if running == nil || !w.Converted() && running.Annotation(release.ConvertedFromAnnotation) == "" {
			continue
		}
		if kind := w.ImmutableKind(running.Node); kind != nil && kind != w.Kind {
			c.report(finding.KindImmutable, w, "kind", kind.Name, strings.ToLower(running.Kind())+"."+running.Group(), running.Name(), running.Namespace())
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
