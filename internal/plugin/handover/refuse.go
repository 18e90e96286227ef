package handover

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// refuse finds, before anything is applied, what cannot be handed over safely. The way back from an
// unfinished handover is never refused.
func (r *Release) refuse(ctx context.Context, pl *plan, allowDowntime bool) error {
	if _, unfinished := pl.history.unfinished(); unfinished && pl.mark.goesBack() {
		return nil
	}
	for _, p := range pl.pairs {
		if harm := againstRecreate(pl.final, p); harm != "" {
			return fmt.Errorf("%s and %s would %s, which the Recreate strategy is there to prevent; stop the old pods with `kubectl scale --replicas 0`, then pass --no-handover", p.Old, p.New, harm)
		}
		if allowDowntime || p.live.size() != 1 || p.live.available() != 1 || pl.final.MinReplicas(p.New) == 0 {
			continue
		}
		live, err := r.Read(ctx, nil, cluster.Reader.Nodes)
		if err != nil {
			return err
		}
		// The scheduler settles the cases that are not certain.
		if nodes := live.EligibleNodes(p.New); len(nodes) == 1 && slices.ContainsFunc(pl.cluster.Pods, func(pod *release.Workload) bool {
			typed, err := decode[corev1.Pod](pod.Node)
			return err == nil && p.live.owns(typed) && isReady(typed) && typed.Spec.NodeName == nodes[0].Name && !release.CanShareNode(pod, p.New, nodes[0])
		}) {
			return fmt.Errorf("%s: %w", p.Old, errOnlyPod)
		}
	}
	return cmp.Or(r.refuseAdoption(ctx, pl), pl.checkSize())
}

// refuseAdoption finds an object that is new to the release and already exists, which going back would delete.
func (r *Release) refuseAdoption(ctx context.Context, p *plan) error {
	own := map[overlap.ID]bool{}
	for _, o := range objectsOf(p.history.inCluster()) {
		own[overlap.IDOf(o)] = true
	}
	for _, o := range p.final.Regular() {
		if own[overlap.IDOf(o)] {
			continue
		}
		// Helm reports any failure to read it.
		live, err := r.Resource(o).Get(ctx, o.Name(), metav1.GetOptions{})
		if err != nil {
			live, err = r.ClusterResource(o).Get(ctx, o.Name(), metav1.GetOptions{})
		}
		if err != nil || isKept(live) || live.GetDeletionTimestamp() != nil {
			continue
		}
		isSuccessor := slices.ContainsFunc(p.pairs, func(pair *pair) bool { return pair.New.Object == o })
		if !isSuccessor || live.GetAnnotations()[release.ReleaseNameAnnotation] != r.Name { // Otherwise a failed upgrade left it.
			return fmt.Errorf("%s exists outside the release, and a handover that fails would delete it; take it over in an upgrade that changes no kind, or pass --%s", o, NoHandoverFlag)
		}
	}
	return nil
}

// againstRecreate says what both workloads would do together, although one of them never runs two revisions at once.
func againstRecreate(manifest *release.Release, p *pair) string {
	if p.live.size() == 0 || !p.Old.Recreates() && !p.New.Recreates() {
		return ""
	}
	for _, volume := range manifest.SharedVolumes(p.Old) {
		if !volume.ReadOnly && slices.Contains(manifest.SharedVolumes(p.New), volume) {
			return "both write to " + volume.Name
		}
	}
	if !p.Old.Kind.PerNode && !p.New.Kind.PerNode && p.live.size() == 1 && manifest.MaxReplicas(p.New) == 1 {
		return "run two copies of a single pod"
	}
	return ""
}
