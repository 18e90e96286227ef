package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checkTraffic finds Local Services whose pods are not on every node.
func checkTraffic(c *checker) {
	for _, service := range c.Services() {
		var fields []string
		if service.Spec().Get("internalTrafficPolicy").Text() == release.LocalTraffic && !service.Headless() {
			fields = append(fields, "spec.internalTrafficPolicy")
		}
		if service.Spec().Get("externalTrafficPolicy").Text() == release.LocalTraffic && service.External() && !service.HealthChecked() {
			fields = append(fields, "spec.externalTrafficPolicy")
		}
		if fields == nil {
			continue
		}
		backends := slices.DeleteFunc(slices.Collect(c.Select(service.Scope())), func(w *release.Workload) bool { return c.pods(w) == 0 })
		if len(backends) == 0 || slices.ContainsFunc(backends, func(w *release.Workload) bool { return w.Kind.PerNode && !w.Pinned() || c.onePodOnEveryNode(w) }) {
			continue
		}
		for _, field := range fields {
			c.report(aboutObject(&finding.LocalTrafficDropped, service.Object, field, backends, names(backends)))
		}
	}
}
