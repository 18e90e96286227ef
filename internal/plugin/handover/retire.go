package handover

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// noNode is a name that no node has.
const noNode = "none.helm-reshape.invalid"

// retire has the old workload's own controller remove pods. A pod that was merely deleted would be
// replaced, and the replacement could win the place back.
func (d *driver) retire(ctx context.Context, p *pacer, v view, pods []*corev1.Pod) (err error) {
	switch kind := v.old.kind(); {
	case kind.PerNode:
		for _, pod := range pods {
			excludeNode(p.Old, pod.Spec.NodeName)
		}
	case kind.HasOrdinals:
		p.Old.Spec().Set("replicas", ordinal(pods[len(pods)-1])-int(v.old.Spec.Ordinals.Start))
	default:
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%d"}}}`, corev1.PodDeletionCost, math.MinInt32)
		for _, pod := range pods {
			_, err := d.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ownManager})
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("choosing pod %s for retirement: %w", pod.Name, err)
			}
		}
		// A ReplicaSet removes its unscheduled pods first, whatever their cost.
		p.Old.Spec().Set("replicas", max(0, min(v.old.size(), count(v.oldPods, isScheduled))-len(pods)))
	}
	p.generation, err = d.update(ctx, p.Old.Object, p.Old.Object)
	return err
}

// retireAll leaves the old workload with no pods. It stays, since Helm may be waiting for it.
func (d *driver) retireAll(ctx context.Context, p *pacer) (err error) {
	if p.retiredAll {
		return nil
	}
	if p.retiredAll = true; p.Old.Kind.PerNode {
		requireNode(p.Old, corev1.NodeSelectorOpIn, noNode)
	} else {
		p.Old.Spec().Set("replicas", 0)
	}
	p.generation, err = d.update(ctx, p.Old.Object, p.Old.Object)
	return err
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

// retiredNodes returns the nodes that have been taken from a DaemonSet.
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
