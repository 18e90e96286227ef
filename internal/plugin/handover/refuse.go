package handover

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// refuse finds, before anything is applied, the pairs that cannot be handed over safely.
func (r *Release) refuse(ctx context.Context, pl *plan, allowDowntime bool) error {
	nodes := r.lazyNodes(ctx)
	for _, p := range pl.pairs {
		successor, err := decode[workload](p.new.Node)
		if err != nil {
			return fmt.Errorf("%s: %w", p.new, err)
		}
		if claim := exclusiveClaim(p.live, successor); claim != "" {
			return fmt.Errorf("%s and %s would both write to PersistentVolumeClaim/%s, which the Recreate strategy is there to prevent; stop the old pods with `kubectl scale --replicas 0`, then pass --no-handover", p.old, p.new, claim)
		}
		if allowDowntime || p.live.size() != 1 || p.live.available() != 1 || successor.Spec.Replicas == 0 && p.new.Get("spec", "replicas").Exists() {
			continue
		}
		pods, err := r.Client.CoreV1().Pods(p.old.namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(p.live.Spec.Selector)})
		if err != nil {
			return err
		}
		wanted := &corev1.Pod{ObjectMeta: successor.Spec.Template.ObjectMeta, Spec: successor.Spec.Template.Spec}
		for _, pod := range pods.Items {
			if p.live.owns(&pod) && isReady(&pod) && exclude(&pod, wanted) && nodes().confine(&wanted.Spec, pod.Spec.NodeName) {
				return fmt.Errorf("%s: %w", p.old, errOnlyPod)
			}
		}
	}
	return nil
}

// exclusiveClaim returns a claim that both workloads write to, although one of them never runs two revisions at once.
func exclusiveClaim(old, successor *workload) string {
	recreates := func(w *workload) bool { return w.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType }
	if old.size() == 0 || !recreates(old) && !recreates(successor) {
		return ""
	}
	for _, claim := range writableClaims(old) {
		if slices.Contains(writableClaims(successor), claim) {
			return claim
		}
	}
	return ""
}

func writableClaims(w *workload) (claims []string) {
	for _, volume := range w.Spec.Template.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && !claim.ReadOnly {
			claims = append(claims, claim.ClaimName)
		}
	}
	return claims
}

// exclude reports whether two pods are sure not to share a node. The scheduler settles the other cases.
func exclude(a, b *corev1.Pod) bool {
	return repels(a, b) || repels(b, a) ||
		slices.ContainsFunc(hostPorts(a), func(port corev1.ContainerPort) bool { return slices.Contains(hostPorts(b), port) })
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if pod.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				ports = append(ports, corev1.ContainerPort{HostIP: port.HostIP, HostPort: port.HostPort, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)})
			}
		}
	}
	return ports
}

func repels(pod, other *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		plain := len(term.MatchLabelKeys)+len(term.MismatchLabelKeys)+len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		return err == nil && plain && term.TopologyKey == corev1.LabelHostname && selector.Matches(labels.Set(other.Labels))
	})
}
