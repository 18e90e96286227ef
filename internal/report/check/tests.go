package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// checkTestSelections finds test pods that a controller adopts, or that a Service sends traffic to.
func checkTestSelections(c *checker) {
	if !slices.ContainsFunc(c.Hooks, (*release.Workload).IsTestPod) {
		return
	}
	for _, selection := range c.Selections() {
		if selection.Role != release.Owns && selection.Role != release.SendsTraffic {
			continue
		}
		for test := range c.SelectTests(selection.Scope) {
			field := test.PodField("metadata", "labels")
			switch {
			case selection.Role == release.Owns && test.Kind == release.Pod && adoptsStrays(selection.Owner):
				c.predict(Test, blocked, aboutObject(&finding.TestAdopted, test.Object, field, []*release.Workload{selection.Owner, test}, selection))
			case selection.Role == release.SendsTraffic && reaches(release.Service{Object: selection.By}, test):
				c.report(about(&finding.TestEndpoint, test, field, selection))
			}
		}
	}
}

// adoptsStrays is false for a Deployment, whose ReplicaSets also select by a hash, and for a StatefulSet, which goes by name.
func adoptsStrays(w *release.Workload) bool {
	return !w.Kind.Replicated() && (w.Host == nil || !w.Host.Vague)
}

// reaches reports whether a Service that selects the pod can send it traffic. It cannot through a port name that the pod lacks.
func reaches(service release.Service, w *release.Workload) bool {
	return service.Headless() || slices.ContainsFunc(service.Spec().Get("ports").Items(), func(port *yamldoc.Node) bool {
		target := port.Get("targetPort")
		return target.Type() != yamldoc.String || slices.ContainsFunc(w.Containers(), func(container *yamldoc.Node) bool {
			return slices.ContainsFunc(container.Get("ports").Items(), func(own *yamldoc.Node) bool { return own.Get("name").Text() == target.Text() })
		})
	})
}
