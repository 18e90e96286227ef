package handover

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// noNode is a name that no node has.
const noNode = "none.helm-reshape.invalid"

// retire has the old workload's own controller remove a pod. A pod that was merely deleted would be
// replaced, and the replacement could win the place back.
func (r *Release) retire(ctx context.Context, pl *plan, p *pair, v view, pod *corev1.Pod) error {
	switch kind := v.old.kind(); {
	case kind.PerNode:
		// The pair remembers the node, in case the next view is older than this edit.
		excludeNode(p.Old, pod.Spec.NodeName)
		return r.update(ctx, pl, p.Old.Object, p.Old.Object)
	case kind.HasOrdinals:
		return r.resize(ctx, pl, p, ordinal(pod)-int(v.old.Spec.Ordinals.Start))
	default:
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%d"}}}`, corev1.PodDeletionCost, math.MinInt32)
		_, err := r.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ownManager})
		if err != nil {
			return fmt.Errorf("choosing pod %s for retirement: %w", pod.Name, err)
		}
		// A ReplicaSet removes its unscheduled pods first, whatever their cost.
		return r.resize(ctx, pl, p, max(0, min(v.old.size(), count(v.oldPods, isScheduled))-1))
	}
}

// empty retires all of the old workload's pods, but leaves the workload, which Helm may be waiting for.
func (r *Release) empty(ctx context.Context, pl *plan, p *pair) error {
	if !p.live.kind().PerNode {
		return r.resize(ctx, pl, p, 0)
	}
	requireNode(p.Old, corev1.NodeSelectorOpIn, noNode)
	return r.update(ctx, pl, p.Old.Object, p.Old.Object)
}

func (r *Release) resize(ctx context.Context, pl *plan, p *pair, replicas int) error {
	spec := p.Old.Spec()
	if !spec.Get("replicas").Exists() {
		return r.scale(ctx, p.Old.Object, replicas)
	}
	spec.Set("replicas", replicas)
	return r.update(ctx, pl, p.Old.Object, p.Old.Object)
}

func ordinal(pod *corev1.Pod) int {
	index, _ := strconv.Atoi(pod.Labels[appsv1.PodIndexLabel])
	return index
}

func excludeNode(daemonSet *release.Workload, node string) {
	requireNode(daemonSet, corev1.NodeSelectorOpNotIn, node)
}

// requireNode adds a condition on the node's name to each of the pod template's alternatives.
func requireNode(daemonSet *release.Workload, operator corev1.NodeSelectorOperator, node string) {
	// Kubernetes' types always encode.
	requirement, _ := yamldoc.FromAny(corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: operator, Values: []string{node}})
	terms := daemonSet.PodSpec().Ensure("affinity", "nodeAffinity", release.RequiredTerms, "nodeSelectorTerms")
	if terms.Len() == 0 {
		terms.Append(nil)
	}
	for _, term := range terms.Items() {
		if fields := term.Ensure("matchFields"); !slices.ContainsFunc(fields.Items(), requirement.Equal) {
			fields.Append(requirement)
		}
	}
}

// retiredNodes returns the nodes that an earlier run took from a DaemonSet.
func retiredNodes(daemonSet *workload) []string {
	if _, marked := daemonSet.mark(); !marked {
		return nil
	}
	return namedNodes(&daemonSet.Spec.Template.Spec, corev1.NodeSelectorOpNotIn)
}

// namedNodes returns the nodes that every alternative of a pod's affinity names with an operator.
func namedNodes(pod *corev1.PodSpec, operator corev1.NodeSelectorOperator) []string {
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	terms := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	mentions := map[string]int{}
	var nodes []string
	for _, term := range terms {
		for _, field := range term.MatchFields {
			if field.Operator != operator || len(field.Values) != 1 {
				continue
			}
			if mentions[field.Values[0]]++; mentions[field.Values[0]] == len(terms) {
				nodes = append(nodes, field.Values[0])
			}
		}
	}
	return nodes
}
