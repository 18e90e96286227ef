package release

// PodDefaultsAnnotation holds what podDefaults gave a Job or a Pod when it was created, as a JSON list of
// patches. Like the other names that helm-reshape writes into clusters, it must never change.
const PodDefaultsAnnotation = "helm-reshape/pod-defaults"

// HasImmutablePod reports whether the pod cannot change once the object exists. Helm creates a hook afresh.
func (w *Workload) HasImmutablePod() bool { return w.Hook == "" && (w.Kind == Job || w.Kind == Pod) }
