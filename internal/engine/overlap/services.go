package overlap

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// fitServices makes the pair's Services reach the pods of both workloads, from every node.
func (o *Overlap) fitServices(pair *Pair, final []release.Service, cluster *release.Cluster) {
	for _, kept := range o.Kept {
		if service := (release.Service{Object: kept}); kept.Kind() == "Service" && service.Scope().Matches(pair.Old) {
			o.postponeLocal(service, cluster.RunningService(service))
		}
	}
	for _, service := range final {
		if !service.Scope().Matches(pair.New) {
			continue
		}
		running := cluster.RunningService(service)
		if o.postponeLocal(service, running); running.Object == nil || !running.Scope().Matches(pair.Old) {
			continue
		}
		if !service.Scope().Matches(pair.Old) {
			service.Spec().Set("selector", o.bridgingSelector(running, service, cluster.Pods))
		}
		if service.Scope().Matches(pair.New) {
			pair.Services = append(pair.Services, service.Name())
		} else {
			pair.Unbridged = service.Name()
		}
	}
}

// postponeLocal waits with Local until every node has its pod. An external policy that is Local already
// stays: load balancers then avoid nodes without a pod, and clients' addresses would be lost with it.
func (o *Overlap) postponeLocal(service, running release.Service) {
	postpone := func(field string) {
		service.Spec().Set(field, release.ClusterTraffic)
		o.report(finding.TrafficSet, service.Object, "spec."+field, release.ClusterTraffic)
	}
	if service.IsLocal(release.InternalPolicy) {
		postpone(release.InternalPolicy)
	}
	if service.IsLocal(release.ExternalPolicy) && running.Object != nil && !running.IsLocal(release.ExternalPolicy) {
		postpone(release.ExternalPolicy)
		service.Spec().Delete("healthCheckNodePort")
	}
}

// bridgingSelector is for a Service whose selector changes with the kind. It returns the labels that both
// selectors share, or the old selector if those would send traffic to any other pod.
func (o *Overlap) bridgingSelector(before, after release.Service, pods []*release.Workload) *yamldoc.Node {
	old := before.Spec().Get("selector")
	shared := old.Clone()
	shared.DeleteFunc(func(label *yamldoc.Node) bool { return !label.Equal(after.Spec().Get("selector", label.Key())) })
	scope := release.MapSelector(shared).In(after.Namespace())
	if shared.Len() == 0 || slices.ContainsFunc(slices.Concat(pods, o.release.Workloads), func(w *release.Workload) bool {
		return scope.Matches(w) && !before.Scope().Matches(w) && !after.Scope().Matches(w)
	}) {
		return old
	}
	return shared
}
