package handover

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
		if volume := exclusiveVolume(pl.final, p); volume != "" {
			return fmt.Errorf("%s and %s would both write to %s, which the Recreate strategy is there to prevent; stop the old pods with `kubectl scale --replicas 0`, then pass --no-handover", p.Old, p.New, volume)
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
	return pl.checkSize()
}

// exclusiveVolume returns one that both workloads write to, although one of them never runs two revisions at once.
func exclusiveVolume(manifest *release.Release, p *pair) string {
	recreates := func(w *release.Workload) bool {
		return w.Strategy().Get("type").Text() == release.Deployment.OtherStrategy
	}
	for _, volume := range manifest.SharedVolumes(p.Old) {
		if !volume.ReadOnly && p.live.size() > 0 && (recreates(p.Old) || recreates(p.New)) && slices.Contains(manifest.SharedVolumes(p.New), volume) {
			return volume.Name
		}
	}
	return ""
}
