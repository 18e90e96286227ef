//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// trialRun is a trial on the cluster. Each stage reports whether it finished.
type trialRun struct {
	*harness.Namespace
	t      *testing.T
	helm   harness.Helm
	zoneOf map[string]int
}

// start sets up the trial's nodes and volumes.
func (tr trial) start(t *testing.T, version harness.HelmVersion) trialRun {
	ns := harness.SharedCluster(t).Namespace(t, tr.Nodes)
	r := trialRun{ns, t, ns.Helm(version), map[string]int{}}
	for i, node := range r.Nodes {
		zone := "null"
		if tr.Zones > 0 {
			r.zoneOf[node] = i % tr.Zones
			zone = fmt.Sprintf(`"%s-%d"`, r.Name, i%tr.Zones)
		}
		r.patchNode(node, fmt.Sprintf(`{"metadata": {"labels": {%q: %s}}}`, byZone, zone))
		if i < tr.Front {
			r.patchNode(node, `{"metadata": {"labels": {"tier": "front"}}}`)
		}
		if i >= tr.Nodes-tr.Tainted {
			r.patchNode(node, `{"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}`)
		}
		if tr.GPUs > 0 {
			r.patchNode(node, fmt.Sprintf(`{"status": {"capacity": {"example.com/gpu": "%d"}, "allocatable": {"example.com/gpu": "%[1]d"}}}`, tr.GPUs), "status")
		}
	}
	for _, w := range tr.Workloads {
		if w.Claim != "" {
			r.createVolume(r.Name+"-"+w.Name, w.Claim)
		}
	}
	return r
}

func (r trialRun) createVolume(name, accessMode string) {
	key, value := byNode, r.Nodes[0]
	if accessMode == "ReadWriteMany" {
		key, value = harness.PoolLabel, r.Name
	}
	r.Kubectl().WithStdin(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {
		capacity: {storage: 1Gi}, accessModes: [%s], csi: {driver: example.com, volumeHandle: %[1]s},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %[3]s, operator: In, values: [%s]}]}]}}}}`,
		name, accessMode, key, value)).Must("create", "-f", "-")
}

// deploy installs or upgrades to a version of the image, with words that go before Helm's command, and reports whether that completes.
func (r trialRun) deploy(tr trial, version int, before ...string) bool {
	r.helm.Must(append(before, "upgrade", "--install", "trial", harness.LiteralChart(r.t, tr.manifests(r.t, r.Name, version)))...)
	return r.settle()
}

func (r trialRun) patchNode(name, patch string, subresource ...string) {
	_, err := r.Client.CoreV1().Nodes().Patch(r.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	must(r.t, err)
}

// test reports whether the test pod runs to its end, and is left alone.
func (r trialRun) test() bool {
	helm := r.helm.Start("test", "trial", "--timeout", "1h")
	var pods []corev1.Pod
	survives := func() bool { return len(pods) > 0 && !adopted(pods[0]) && !isUnschedulable(pods[0]) }
	harness.Await(r.t, "the test pod's fate", func() error {
		// Asked first, so that a pod which is then missing has been deleted.
		started := r.wasScheduled("test")
		if pods = r.Pods("role=test"); len(pods) == 0 && !started || survives() && pods[0].Status.Phase != corev1.PodSucceeded {
			return errors.New("helm test has said: " + helm.Output())
		}
		return nil
	})
	if survives() {
		helm.Wait()
		// Once a DaemonSet has replaced a pod, it has seen the test pod too.
		if daemons := slices.DeleteFunc(r.appPods(), func(pod corev1.Pod) bool { return !isDaemon(pod) }); len(daemons) > 0 {
			r.deletePod(daemons[0])
			r.awaitComplete()
		}
		if pods = r.Pods("role=test"); survives() {
			return true
		}
	}
	helm.Signal(syscall.SIGKILL)
	helm.Wait()
	for _, pod := range pods {
		r.deletePod(pod)
	}
	r.awaitComplete()
	return false
}

func (r trialRun) wasScheduled(pod string) bool {
	events, err := r.Client.CoreV1().Events(r.Name).List(r.t.Context(), metav1.ListOptions{FieldSelector: "reason=Scheduled,involvedObject.name=" + pod})
	must(r.t, err)
	return len(events.Items) > 0
}

func adopted(pod corev1.Pod) bool {
	return harness.WorkloadOf(pod) != "" && harness.WorkloadOf(pod) != "Job/test"
}

func isDaemon(pod corev1.Pod) bool { return strings.HasPrefix(harness.WorkloadOf(pod), "DaemonSet/") }

func (r trialRun) evictable(node string) []corev1.Pod {
	return slices.DeleteFunc(r.appPods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName != node || isDaemon(pod) })
}

// hardestNode has the most pods of those in the smallest zone, if any node has pods.
func (r trialRun) hardestNode() string {
	neighbours := func(node string) (count int) {
		for _, other := range r.Nodes {
			if r.zoneOf[other] == r.zoneOf[node] {
				count++
			}
		}
		return count
	}
	busy := slices.DeleteFunc(slices.Clone(r.Nodes), func(node string) bool { return len(r.evictable(node)) == 0 })
	if len(busy) == 0 {
		return r.Nodes[0]
	}
	return slices.MaxFunc(busy, func(a, b string) int {
		return cmp.Or(neighbours(b)-neighbours(a), len(r.evictable(a))-len(r.evictable(b)))
	})
}

// drain tries to empty a node, and then brings it back. If it fails, pending holds the scheduler's reasons.
func (r trialRun) drain(node string) (emptied bool, pending string) {
	r.patchNode(node, `{"spec": {"unschedulable": true}}`)
	defer func() {
		r.patchNode(node, `{"spec": {"unschedulable": false}}`)
		r.awaitComplete()
	}()
	for pods := r.evictable(node); len(pods) > 0; pods = r.evictable(node) {
		r.settle()
		if !r.evict(pods[0]) {
			return false, r.Kubectl().Must("get", "pods", "-o", `jsonpath={..conditions[?(@.reason=="Unschedulable")].message}`)
		}
		harness.Await(r.t, "the evicted pod to go", func() error {
			if slices.ContainsFunc(r.appPods(), func(pod corev1.Pod) bool { return pod.UID == pods[0].UID }) {
				return errors.New("it is still there")
			}
			return nil
		})
	}
	return true, ""
}

// evict asks for an eviction once every budget's status describes the settled pods, so a refusal is final.
func (r trialRun) evict(pod corev1.Pod) bool {
	request := func(dryRun ...string) error {
		return r.Client.CoreV1().Pods(r.Name).EvictV1(r.t.Context(), &policyv1.Eviction{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: dryRun},
		})
	}
	// The controller does not keep overlapping budgets current, and this refusal does not depend on them.
	if err := request(metav1.DryRunAll); err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget") {
		return false
	}
	harness.Await(r.t, "the budgets' status", r.budgetsAreCurrent)
	err := request()
	if apierrors.IsTooManyRequests(err) {
		return false
	}
	must(r.t, err)
	return true
}

func (r trialRun) budgetsAreCurrent() error {
	budgets, err := r.Client.PolicyV1().PodDisruptionBudgets(r.Name).List(r.t.Context(), metav1.ListOptions{})
	must(r.t, err)
	for _, budget := range budgets.Items {
		status, pods := budget.Status, r.Pods(metav1.FormatLabelSelector(budget.Spec.Selector))
		condition := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
		failed := condition != nil && condition.Reason == policyv1.SyncFailedReason
		// No status shows that the controller has yet to meet a pod without a replica count.
		unscalable := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return isDaemon(pod) || harness.WorkloadOf(pod) == "Job/test" })
		countsPods := budget.Spec.MinAvailable != nil && budget.Spec.MinAvailable.StrVal == ""
		switch {
		case unscalable && !countsPods:
			if !failed {
				return fmt.Errorf("%s has synced, though it covers a pod that cannot be scaled", budget.Name)
			}
		case failed || status.ObservedGeneration != budget.Generation || len(status.DisruptedPods) > 0 || int(status.CurrentHealthy) != countPods(pods, harness.IsReady):
			return fmt.Errorf("%s is behind: %+v", budget.Name, status)
		}
	}
	return nil
}
