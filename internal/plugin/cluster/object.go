package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Node returns a live node in the rules' model.
func Node(live *corev1.Node) *release.Node { return release.NodeOf(objectOf(live).Node) }

// Pod returns a live pod in the rules' model, untrimmed.
func Pod(live *corev1.Pod) *release.Workload { return release.Live(yamlOf(live)) }

// HasEnded is true of an evicted pod too, which stays in the API but holds nothing.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func objectOf(live runtime.Object) *release.Object {
	return &release.Object{Node: yamlOf(trimmed(live))}
}

// yamlOf adds the type, which a typed client leaves out.
func yamlOf(live runtime.Object) *yamldoc.Node {
	kinds, _, _ := scheme.Scheme.ObjectKinds(live) // An object is in the scheme, or comes with its kind.
	node, _ := yamldoc.FromAny(live)               // Kubernetes' types always encode.
	return node.With("apiVersion", kinds[0].GroupVersion().String()).With("kind", kinds[0].Kind)
}

// trimmed returns a copy without the bulky fields that decide nothing here.
func trimmed(live runtime.Object) runtime.Object {
	live = live.DeepCopyObject()
	metadata := live.(metav1.Object)
	metadata.SetManagedFields(nil)
	delete(metadata.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch o := live.(type) {
	case *corev1.Node:
		o.Status = corev1.NodeStatus{Allocatable: o.Status.Allocatable, Conditions: o.Status.Conditions}
	case *corev1.Pod:
		conditions := slices.DeleteFunc(o.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type != corev1.PodReady && (c.Type != corev1.PodScheduled || c.Status == corev1.ConditionTrue)
		})
		o.Annotations, o.Status = nil, corev1.PodStatus{Phase: o.Status.Phase, Conditions: conditions}
		o.Spec.Volumes = slices.DeleteFunc(o.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim == nil })
		for _, containers := range [][]corev1.Container{o.Spec.InitContainers, o.Spec.Containers} {
			for i, c := range containers {
				containers[i] = corev1.Container{Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
			}
		}
	}
	return live
}
