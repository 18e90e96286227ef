package check

import (
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checkSelectors finds a workload whose selector matches another's pods. An operator's selectors are not known well enough.
func checkSelectors(c *checker) {
	for _, w := range c.release.Workloads {
		if !w.Kind.LongRunning() || !w.AppliedByHelm() {
			continue
		}
		for other := range c.release.Select(w.Selector().In(w.Namespace())) {
			if other != w && other.Kind.LongRunning() && other.AppliedByHelm() {
				c.report(about(finding.SelectorOverlap, w, "spec.selector", other))
				break
			}
		}
	}
}
