package check

import (
	"fmt"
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
	barePods := c.release.Subset(func(w *release.Workload) bool { return w.IsTestPod() && w.Kind == release.Pod })
	endpoints := c.endpointsAmong((*release.Workload).IsTestPod)
	for selection := range c.release.Selections() {
		switch {
		case selection.Role == release.ByWorkload && adoptsBarePods(selection.Owner):
			for test := range barePods.Select(selection.Scope) {
				c.predict(Test, blocked, aboutObject(finding.TestAdopted, test.Object, test.PodField("metadata", "labels"), []*release.Workload{selection.Owner, test}, selection))
			}
		case selection.Role == release.ByService:
			for _, test := range endpoints(release.Service{Object: selection.By}) {
				c.report(about(finding.TestEndpoint, test, test.PodField("metadata", "labels"), selection))
			}
		}
	}
}

// endpointsAmong returns a function that gives those of some workloads and hooks to which a Service sends traffic.
func (c *checker) endpointsAmong(includes func(*release.Workload) bool) func(release.Service) []*release.Workload {
	known := release.NewMemo[[]*release.Workload](c.release)
	return func(service release.Service) []*release.Workload {
		scope := service.Scope()
		ports, anyPod := targetPorts(service)
		return known.GetVariant(scope, fmt.Sprintf("%t%q", anyPod, ports), func() []*release.Workload {
			selected := slices.AppendSeq(slices.Collect(c.release.Select(scope)), c.release.SelectHooks(scope))
			return slices.DeleteFunc(selected, func(w *release.Workload) bool { return !includes(w) || !anyPod && !hasPortNamed(w, ports) })
		})
	}
}

// adoptsBarePods is false for a Deployment, whose ReplicaSets also select by a hash, and for a StatefulSet, which goes by name.
func adoptsBarePods(w *release.Workload) bool {
	return !w.Kind.Replicated() && !w.AmbiguousSelector
}

// targetPorts returns the port names by which a Service reaches pods, or anyPod if it needs none.
func targetPorts(service release.Service) (names []string, anyPod bool) {
	for _, port := range service.Spec().Get("ports").Items() {
		target := port.Get("targetPort")
		if target.Type() != yamldoc.String {
			return nil, true
		}
		names = append(names, target.Text())
	}
	return names, service.Headless()
}

func hasPortNamed(w *release.Workload, names []string) bool {
	return slices.ContainsFunc(w.Containers(), func(container *yamldoc.Node) bool {
		return slices.ContainsFunc(container.Get("ports").Items(), func(port *yamldoc.Node) bool { return slices.Contains(names, port.Get("name").Text()) })
	})
}
