package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// checkTestSelections finds test pods that a controller adopts, or that a Service sends traffic to.
func checkTestSelections(c *checker) {
	if !slices.ContainsFunc(c.release.Hooks, (*release.Workload).IsTestPod) {
		return
	}
	for _, selection := range c.release.Selections() {
		if selection.Role != release.ByWorkload && selection.Role != release.ByService {
			continue
		}
		for test := range c.release.SelectTests(selection.Scope) {
			field := test.PodField("metadata", "labels")
			switch {
			case selection.Role == release.ByWorkload && test.Kind == release.Pod && adoptsBarePods(selection.Owner):
				c.predict(Test, blocked, aboutObject(finding.TestAdopted, test.Object, field, []*release.Workload{selection.Owner, test}, selection))
			case selection.Role == release.ByService && routesTo(release.Service{Object: selection.By}, test):
				c.report(about(finding.TestEndpoint, test, field, selection))
			}
		}
	}
}

// adoptsBarePods is false for a Deployment, whose ReplicaSets also select by a hash, and for a StatefulSet, which goes by name.
func adoptsBarePods(w *release.Workload) bool {
	return !w.Kind.Replicated() && !w.AmbiguousSelector
}

// routesTo reports whether a Service that selects the pod can send it traffic. It cannot through a port name that the pod lacks.
func routesTo(service release.Service, w *release.Workload) bool {
	return service.Headless() || slices.ContainsFunc(service.Spec().Get("ports").Items(), func(port *yamldoc.Node) bool {
		target := port.Get("targetPort")
		return target.Type() != yamldoc.String || slices.ContainsFunc(w.Containers(), func(container *yamldoc.Node) bool {
			return slices.ContainsFunc(container.Get("ports").Items(), func(own *yamldoc.Node) bool { return own.Get("name").Text() == target.Text() })
		})
	})
}
