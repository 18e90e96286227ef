package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checkTraffic finds Local Services whose pods are not on every node.
func checkTraffic(c *checker) {
	for _, service := range c.release.Services() {
		for _, field := range []string{release.InternalPolicy, release.ExternalPolicy} {
			if !service.IsLocal(field) || !service.DropsIfLocal(field) || service.Headless() {
				continue
			}
			backends := slices.DeleteFunc(slices.Collect(c.release.Select(service.Scope())), func(w *release.Workload) bool { return c.pods(w) == 0 })
			if len(backends) > 0 && !slices.ContainsFunc(backends, func(w *release.Workload) bool { return w.Kind.PerNode && !w.SelectsNodes() || c.onePodOnEveryNode(w) }) {
				c.report(aboutObject(finding.LocalTrafficDropped, service.Object, "spec."+field, backends, names(backends)))
			}
		}
	}
}
