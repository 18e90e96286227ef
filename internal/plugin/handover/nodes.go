package handover

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// nodes is the cluster's nodes by name. It is empty for a user who may not list them.
type nodes map[string]*corev1.Node

// lazyNodes lists the nodes on first use, which a handover with room never makes.
func (r *Release) lazyNodes(ctx context.Context) func() nodes {
	return sync.OnceValue(func() nodes {
		byName := nodes{}
		if list, err := r.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{}); err == nil {
			for i := range list.Items {
				byName[list.Items[i].Name] = &list.Items[i]
			}
		}
		return byName
	})
}

// admits reports whether a pod could run on a node, if there were room. An unknown node is given the benefit
// of the doubt.
func (n nodes) admits(pod *corev1.PodSpec, name string) bool {
	return n.admitsDespite(pod, name, func(*corev1.Taint) bool { return false })
}

func (n nodes) admitsDespite(pod *corev1.PodSpec, name string, ignored func(*corev1.Taint) bool) bool {
	node, known := n[name]
	if !known {
		return true
	}
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *pod}).Match(node) // A malformed term matches nothing.
	_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, pod.Tolerations, func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !ignored(taint)
	}, true)
	return matches && !repelled
}

// confine reports whether a pod could never run on any node but one. Kubernetes' own taints do not count:
// they pass, and a DaemonSet's pods tolerate them.
func (n nodes) confine(pod *corev1.PodSpec, only string) bool {
	passing := func(taint *corev1.Taint) bool { return strings.HasPrefix(taint.Key, "node.kubernetes.io/") }
	return len(n) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(n)), func(name string) bool {
		return name != only && n.admitsDespite(pod, name, passing)
	})
}
