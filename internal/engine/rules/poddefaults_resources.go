package rules

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// dropResourceConflicts edits the resources that the patch gives a pod or a container.
func (f *defaultsFilter) dropResourceConflicts(patch, own, filled *yamldoc.Node) {
	requests, limits := patch.Get("resources", "requests"), patch.Get("resources", "limits")
	if requests != nil || limits != nil {
		for _, name := range f.utilizationsRead(f.chart) {
			reason := "an autoscaler would scale it by its use of that request"
			if f.drop(requests, reason, name); !filled.Get("resources", "requests", name).Exists() {
				f.drop(limits, reason, name) // It would become the request.
			}
		}
	}
	requests.DeleteFunc(func(request *yamldoc.Node) bool {
		// Kubernetes takes the chart's limit for its request.
		return own.Get("resources", "limits", request.Key()).Exists() || exceeds(request, filled.Get("resources", "limits", request.Key()))
	})
	for _, limit := range slices.Clone(limits.Fields()) {
		if exceeds(cmp.Or(filled.Get("resources", "requests", limit.Key()), requests.Get(limit.Key())), limit) {
			f.drop(limits, "it requests more than that limit", limit.Key())
		}
	}
}

func exceeds(request, limit *yamldoc.Node) bool {
	asked, badRequest := resource.ParseQuantity(request.Text())
	most, badLimit := resource.ParseQuantity(limit.Text())
	return badRequest == nil && badLimit == nil && asked.Cmp(most) > 0
}

// utilizationsRead returns the resources whose requests an autoscaler measures the workload's usage against.
func (d *podDefaulter) utilizationsRead(w *release.Workload) (resources []string) {
	switch {
	case wantedKind(w).PerNode || !w.Kind.LongRunning():
		return nil
	case w.ScaledByOperator():
		return []string{"cpu", "memory"}
	case d.autoscalers == nil:
		d.autoscalers = release.ReferencesOf(slices.Concat(d.release.Autoscalers(), d.input.Live), release.ScaleTarget)
	}
	refs := filter(d.autoscalers[w.Name()], func(ref release.Reference) bool { return ref.PointsAt(w, w.Kind) || ref.PointsAt(w, wantedKind(w)) })
	if deployer := d.release.DeployedBy(w); deployer != nil {
		refs = append(refs, filter(d.autoscalers[deployer.Name()], func(ref release.Reference) bool { return ref.Kind() == deployer.Kind() })...)
	}
	for _, ref := range refs {
		if release.SameNamespace(ref.From.Namespace(), d.cluster.NamespaceOf(w.Object)) {
			resources = append(resources, utilizationTargets(ref.From)...)
		}
	}
	return resources
}

func utilizationTargets(autoscaler *release.Object) (resources []string) {
	spec := autoscaler.Spec()
	if autoscaler.Kind() == "HorizontalPodAutoscaler" && spec.Get("metrics").Len() == 0 {
		return []string{"cpu"} // the default, and all that autoscaling/v1 has
	}
	for _, metric := range spec.Get("metrics").Items() {
		source := cmp.Or(metric.Get("resource"), metric.Get("containerResource"))
		if cmp.Or(source.Get("target", "averageUtilization"), source.Get("targetAverageUtilization")).Exists() {
			resources = append(resources, source.Get("name").Text())
		}
	}
	for _, trigger := range spec.Get("triggers").Items() {
		if cmp.Or(trigger.Get("metricType").Text(), trigger.Get("metadata", "type").Text()) == "Utilization" {
			resources = append(resources, trigger.Get("type").Text())
		}
	}
	return resources
}
