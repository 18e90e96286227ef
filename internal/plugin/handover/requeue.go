package handover

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// requeueDelay gives the scheduler its own turn first.
const requeueDelay = time.Second

// requeue has pending pods made anew, a moment after old pods have gone. When a pod whose own anti-affinity
// kept another off its node is deleted, the scheduler of Kubernetes 1.34 tries that other only 5 minutes later.
func (d *driver) requeue(ctx context.Context, views []view, now time.Time) {
	oldPods := 0
	for _, v := range views {
		oldPods += len(v.oldPods) + len(v.leaving)
	}
	if oldPods != d.oldPods && d.requeueAt.IsZero() {
		d.oldPods, d.requeueAt = oldPods, now.Add(requeueDelay)
	}
	if d.requeueAt.IsZero() || now.Before(d.requeueAt) {
		return
	}
	d.requeueAt = time.Time{}
	for i, v := range views {
		for _, pod := range d.pacers[i].overlooked(v) {
			// The preconditions spare a pod that has been scheduled meanwhile.
			err := d.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}})
			if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				d.progress.say("warning: the scheduler may take 5 minutes to try pod %s again: %v", pod.Name, err)
			}
		}
	}
}

// overlooked returns the new pods that an old pod's anti-affinity turned down, and that may fit now.
func (p *pacer) overlooked(v view) []*corev1.Pod {
	taken := map[string]bool{}
	for _, old := range slices.Concat(v.oldPods, v.leaving) {
		taken[old.Spec.NodeName] = true
	}
	pods := slices.DeleteFunc(slices.Clone(v.newPods), func(pod *corev1.Pod) bool {
		return !strings.Contains(unschedulable(pod), "existing pods anti-affinity") ||
			slices.ContainsFunc(namedNodes(&pod.Spec, corev1.NodeSelectorOpIn), func(node string) bool { return taken[node] })
	})
	if v.new.kind().PerNode {
		return pods
	}
	return pods[:min(len(pods), p.maxUnavailable(p.mark.Serving))] // Any of them can take a place.
}
