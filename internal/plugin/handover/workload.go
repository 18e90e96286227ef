package handover

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// workload is a Deployment, a DaemonSet or a StatefulSet, with the fields that a handover reads.
type workload struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int
		Template corev1.PodTemplateSpec
		Ordinals appsv1.StatefulSetOrdinals
	}
	Status struct {
		ObservedGeneration                      int64
		AvailableReplicas                       int
		DesiredNumberScheduled, NumberAvailable int
		UpdatedNumberScheduled, UpdatedReplicas int
	}
}

func (w *workload) kind() *release.Kind { return release.KindNamed(w.Kind) }

func (w *workload) hasReplicaSets() bool { return w.kind() == release.Deployment }

func (w *workload) mark() (mark, bool) { return parseMark(w.Annotations[markAnnotation]) }

// observed reports whether the status describes the present spec.
func (w *workload) observed() bool { return w.Status.ObservedGeneration >= w.Generation }

// size is the number of pods that the controller wants.
func (w *workload) size() int {
	if w.kind().PerNode {
		return w.Status.DesiredNumberScheduled
	}
	return w.Spec.Replicas
}

// available is the controller's own count, which takes minReadySeconds into account.
func (w *workload) available() int {
	if w.kind().PerNode {
		return w.Status.NumberAvailable
	}
	return w.Status.AvailableReplicas
}

// lagging reports whether the controller has seen the spec, and some pod is unavailable or out of date.
func (w *workload) lagging() bool {
	return w.observed() && min(w.available(), w.Status.UpdatedReplicas+w.Status.UpdatedNumberScheduled) < w.size()
}

// owns tells the workload's pods from the others that its selector matches.
func (w *workload) owns(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return false
	}
	if w.hasReplicaSets() {
		return owner.Kind == "ReplicaSet" && owner.Name == w.Name+"-"+pod.Labels[w.kind().ExclusiveLabel]
	}
	return owner.UID == w.UID
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == conditionType })
	if i < 0 {
		return corev1.PodCondition{}
	}
	return pod.Status.Conditions[i]
}

func isReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func isScheduled(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

// unschedulable returns the scheduler's reason for turning the pod down, or "".
func unschedulable(pod *corev1.Pod) string {
	if condition := podCondition(pod, corev1.PodScheduled); condition.Reason == corev1.PodReasonUnschedulable {
		return condition.Message
	}
	return ""
}

func count[T any](items []T, match func(T) bool) int {
	matches := 0
	for _, item := range items {
		if match(item) {
			matches++
		}
	}
	return matches
}
