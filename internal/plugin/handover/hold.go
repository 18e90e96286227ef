package handover

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// renderOverlap writes the plan's overlap: the manifest under which both workloads of each pair run.
// Whatever a handover changes in the cluster is in that manifest, or is a new value for a field that is.
func (r *Release) renderOverlap(ctx context.Context, p *plan, o options, past []*release.Release, earlier map[overlap.ID]mark) (err error) {
	var pairs []*overlap.Pair
	var old []*release.Workload
	marks := maps.Clone(earlier)
	for _, pair := range p.pairs {
		pairs, old = append(pairs, &pair.Pair), append(old, pair.Old)
		marks[overlap.IDOf(pair.Old.Object)] = pair.mark
	}
	if p.cluster, err = r.Read(ctx, old, cluster.Reader.Services, cluster.Reader.Pods); err != nil {
		return err
	}
	held := slices.Concat(p.final.Objects("", "Service"), p.final.Objects("policy", "PodDisruptionBudget"), p.final.Autoscalers())
	workloads := workloadsOf(p.final)
	for _, w := range workloads {
		held = append(held, w.Object)
	}
	var holds []hold
	for _, o := range held {
		holds = append(holds, hold{during: o, final: o.Detached()})
	}
	if len(pairs) > 0 {
		p.kept = overlap.Render(p.final, pairs, past, p.cluster).Kept
	}
	for _, w := range workloads {
		if err := r.pinReplicas(ctx, p, w, marks); err != nil {
			return err
		}
	}
	for _, pair := range p.pairs {
		pair.holdOld()
		pair.holdAutoscalers(p.final)
		// Otherwise Helm leaves the count alone, and an autoscaler may change it before Helm gets there.
		if o.replaces() || len(earlier) > 0 || pair.Old.Spec().Get("replicas").Exists() {
			pair.pinOld()
		}
	}
	for _, held := range holds {
		if held.during = held.during.Detached(); !held.during.Node.Equal(held.final.Node) {
			p.holds = append(p.holds, held)
		}
	}
	p.overlap = p.final.Bytes(0)
	// The lock has the count in any case. A plain rollback then unsets it, and does not leave it at 0.
	for _, pair := range p.pairs {
		pair.pinOld()
	}
	return nil
}

func (p *pair) pinOld() {
	if !p.Old.Kind.PerNode {
		p.Old.Spec().Set("replicas", p.live.Spec.Replicas)
	}
}

// holdOld marks the old workload, and keeps Helm from replacing or adding any of its pods.
func (p *pair) holdOld() {
	p.Old.Node.Ensure("metadata", "annotations").Set(markAnnotation, p.mark.String())
	spec := p.Old.Spec()
	if p.Old.Kind.PerNode {
		spec.Set("updateStrategy", map[string]string{"type": string(appsv1.OnDeleteDaemonSetStrategyType)})
		for _, node := range retiredNodes(p.live) {
			excludeNode(p.Old, node)
		}
		// With the field in the manifest from the start, a rollback also undoes the nodes added to it later.
		excludeNode(p.Old, noNode)
	}
	if retention := spec.Get("persistentVolumeClaimRetentionPolicy"); retention.Exists() {
		retention.Set("whenScaled", string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType))
	}
}

// holdAutoscalers pauses the old workload's, which would undo its retirement, and notes the size
// that the new workload's will bring it to.
func (p *pair) holdAutoscalers(manifest *release.Release) {
	switch old := manifest.Autoscaler(p.Old); {
	case old == nil || !old.Added():
	case old.Kind() == "ScaledObject":
		old.Node.Ensure("metadata", "annotations").Set("autoscaling.keda.sh/paused", "true")
	default: // An HPA cannot be paused, but does nothing without its target.
		old.Spec().Get(release.ScaleTarget).Set("name", "paused-by-helm-reshape")
	}
	if manifest.Autoscaler(p.New) != nil {
		p.minReplicas = manifest.MinReplicas(p.New)
	}
}
