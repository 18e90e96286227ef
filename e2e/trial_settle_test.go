//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// settle waits until nothing more will happen, and reports whether every rollout is complete.
//
// An Unschedulable condition may predate the pod that has just gone, and a
// controller may be about to act. So a state counts as stuck only if it returns
// after the pending pods are deleted and each Deployment is made to sync: the
// controllers and the scheduler have then decided afresh.
func (r trialRun) settle() bool {
	var previous string
	for round := 0; ; round++ {
		var now standstill
		harness.Await(r.t, "the release to come to rest", func() (err error) {
			now, err = r.standstill()
			return err
		})
		if len(now.pending) == 0 || now.summary == previous {
			return len(now.pending) == 0
		}
		if round > 50 {
			r.t.Fatal("the release never comes to rest in the same state")
		}
		previous = now.summary
		for _, pod := range now.pending {
			r.deletePod(pod)
		}
		for _, d := range now.deployments {
			patch := fmt.Appendf(nil, `{"spec": {"revisionHistoryLimit": %d}}`, *d.Spec.RevisionHistoryLimit+1)
			_, err := r.Client.AppsV1().Deployments(r.Name).Patch(r.t.Context(), d.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			must(r.t, err)
		}
	}
}

// awaitComplete waits for a release that is known to have room.
func (r trialRun) awaitComplete() {
	harness.Await(r.t, "every pod to be ready", func() error {
		now, err := r.standstill()
		if err == nil && len(now.pending) > 0 {
			return errors.New(now.pending[0].Name + " is pending")
		}
		return err
	})
}

type standstill struct {
	pending     []corev1.Pod
	deployments []appsv1.Deployment
	// summary is equal for equal states, whatever the pending pods are called.
	summary string
}

// standstill fails unless every pod is ready or turned down, every controller has
// seen that, and each workload is either complete or has a pending pod.
func (r trialRun) standstill() (standstill, error) {
	var now standstill
	apps, ctx, all := r.Client.AppsV1(), r.t.Context(), metav1.ListOptions{}
	pods := r.appPods()
	for _, pod := range pods {
		switch {
		case harness.IsReady(pod):
			now.summary += string(pod.UID) + " "
		case isUnschedulable(pod) && pod.DeletionTimestamp == nil && !strings.Contains(fmt.Sprint(pod.Status.Conditions), "unbound"):
			now.pending = append(now.pending, pod)
		default:
			return now, errors.New(pod.Name + " is starting or stopping")
		}
	}
	now.summary += fmt.Sprint(len(now.pending))

	var errs []error
	autoscalers, err := r.Client.AutoscalingV2().HorizontalPodAutoscalers(r.Name).List(ctx, all)
	must(r.t, err)
	for _, a := range autoscalers.Items {
		if a.Status.CurrentReplicas < *a.Spec.MinReplicas {
			errs = append(errs, errors.New(a.Name+" is below its autoscaler's minimum"))
		}
	}
	judge := func(kind string, object metav1.ObjectMeta, observed int64, want, ready int32, updated bool) int32 {
		own := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return harness.WorkloadOf(pod) != kind+"/"+object.Name })
		complete := updated && ready == want && len(own) == int(want)
		if observed != object.Generation || int(ready) != countPods(own, harness.IsReady) || !complete && countPods(own, isUnschedulable) == 0 {
			errs = append(errs, fmt.Errorf("%s/%s is still at work", kind, object.Name))
		}
		return int32(len(own))
	}

	deployments, err := apps.Deployments(r.Name).List(ctx, all)
	must(r.t, err)
	now.deployments = deployments.Items
	for _, d := range deployments.Items {
		count := judge("Deployment", d.ObjectMeta, d.Status.ObservedGeneration, *d.Spec.Replicas, d.Status.AvailableReplicas, d.Status.UpdatedReplicas == *d.Spec.Replicas)
		sets, err := apps.ReplicaSets(r.Name).List(ctx, metav1.ListOptions{LabelSelector: "app=" + d.Name})
		must(r.t, err)
		var wanted int32
		for _, set := range sets.Items {
			wanted += *set.Spec.Replicas
			now.summary += fmt.Sprint(" ", *set.Spec.Replicas)
		}
		if count != wanted || count != d.Status.Replicas {
			errs = append(errs, errors.New(d.Name+" is scaling"))
		}
	}
	statefulSets, err := apps.StatefulSets(r.Name).List(ctx, all)
	must(r.t, err)
	for _, s := range statefulSets.Items {
		judge("StatefulSet", s.ObjectMeta, s.Status.ObservedGeneration, *s.Spec.Replicas, s.Status.ReadyReplicas,
			s.Status.UpdatedReplicas == *s.Spec.Replicas || s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType)
	}
	daemonSets, err := apps.DaemonSets(r.Name).List(ctx, all)
	must(r.t, err)
	for _, d := range daemonSets.Items {
		nodes := d.Status.DesiredNumberScheduled
		judge("DaemonSet", d.ObjectMeta, d.Status.ObservedGeneration, nodes, d.Status.NumberReady,
			d.Status.UpdatedNumberScheduled == nodes || d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType)
	}
	// The lists are not of one moment, so they count only if no pod changed meanwhile.
	if !slices.EqualFunc(pods, r.appPods(), func(a, b corev1.Pod) bool { return a.ResourceVersion == b.ResourceVersion }) {
		errs = append(errs, errors.New("pods are changing"))
	}
	return now, errors.Join(errs...)
}

func (r trialRun) appPods() []corev1.Pod { return r.Pods("role!=test") }

// deletePod leaves a pod that has been replaced under the same name.
func (r trialRun) deletePod(pod corev1.Pod) {
	err := r.Client.CoreV1().Pods(r.Name).Delete(r.t.Context(), pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		must(r.t, err)
	}
}

func isUnschedulable(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
}

func countPods(pods []corev1.Pod, test func(corev1.Pod) bool) int {
	return len(pods) - len(slices.DeleteFunc(slices.Clone(pods), test))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
