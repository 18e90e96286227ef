package handover

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// renderOverlap writes the plan's overlap: the manifest under which both workloads of each pair run.
//
// Whatever a handover changes in the cluster is in that manifest, or is a new value for a field that is.
// So at any moment `helm uninstall` removes everything, and `helm rollback` undoes everything.
func (r *Release) renderOverlap(ctx context.Context, p *plan, past []*release.Release, final *release.Release) (err error) {
	var pairs []*overlap.Pair
	var old []*release.Workload
	for _, pair := range p.pairs {
		pairs, old = append(pairs, &pair.Pair), append(old, pair.Old)
	}
	if p.cluster, err = r.Read(ctx, old, cluster.Reader.Services, cluster.Reader.Pods); err != nil {
		return err
	}
	var holds []hold
	for _, o := range slices.Concat(final.Objects("", "Service"), final.Objects("policy", "PodDisruptionBudget"), final.Autoscalers()) {
		holds = append(holds, hold{during: o, final: o.Detached()})
	}
	p.kept = overlap.Render(final, pairs, past, p.cluster).Kept
	for _, pair := range p.pairs {
		pair.holdOld()
		pair.holdAutoscalers(final)
	}
	for _, held := range holds {
		if held.during = held.during.Detached(); !held.during.Node.Equal(held.final.Node) {
			p.holds = append(p.holds, held)
		}
	}
	p.overlap = final.Bytes(0)
	return nil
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
	if spec.Get("replicas").Exists() {
		spec.Set("replicas", p.live.Spec.Replicas)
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
	autoscaler := manifest.Autoscaler(p.New)
	if autoscaler == nil {
		return
	}
	// The load needs the pods that it has now, and a new workload would start from the minimum.
	most, _ := autoscaler.Spec().Get("maxReplicas").Int()
	if replicas := min(p.mark.Replicas, most); !p.Old.Kind.PerNode && !p.mark.goesBack() && replicas > manifest.MinReplicas(p.New) {
		autoscaler.Spec().Set("minReplicas", replicas)
	}
	p.minReplicas = manifest.MinReplicas(p.New)
	// The count that the chart writes beside an autoscaler is not the one to go back to.
	if p.mark.goesBack() && p.New.Spec().Get("replicas").Exists() {
		p.New.Spec().Set("replicas", p.mark.Replicas)
	}
}
