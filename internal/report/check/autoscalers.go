package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checkAutoscalers finds autoscalers whose target is missing, or has no replicas.
func checkAutoscalers(c *checker) {
	customTargets := map[[2]string]release.Names{}
	for _, autoscaler := range c.release.Autoscalers() {
		ref := release.Reference{From: autoscaler, Key: release.ScaleTarget, Node: autoscaler.Spec().Get(release.ScaleTarget)}
		namesakes := c.workloads[ref.Name()]
		report := func(problem string) {
			c.report(aboutObject(finding.AutoscalerTarget, autoscaler, ref.Field(), namesakes, ref.Kind()+"/"+ref.Name(), problem))
		}
		kind := release.KindNamed(ref.Kind())
		group, _ := release.SplitAPIVersion(ref.Node.Get("apiVersion").Text())
		target := slices.IndexFunc(namesakes, func(w *release.Workload) bool { return ref.PointsAt(w, w.Kind) })
		switch {
		case target >= 0:
			if kind := namesakes[target].Kind; kind.PerNode || !kind.LongRunning() {
				report("cannot be scaled")
			}
		case kind == nil || group != "" && !slices.Contains(kind.Groups, group):
			id := [2]string{group, ref.Kind()}
			if customTargets[id] == nil {
				customTargets[id] = release.ByName(c.release.Objects(group, ref.Kind()))
			}
			if customTargets[id].Find(ref.Name(), autoscaler.Namespace()) == nil {
				report("is not in the release")
			}
		case len(namesakes) > 0 && release.SameNamespace(namesakes[0].Namespace(), autoscaler.Namespace()):
			report("is a " + namesakes[0].Kind.Name)
		case !c.mayHaveOperatorPods():
			report("is not in the release")
		}
	}
}
