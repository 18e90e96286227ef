package handover

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// overlay writes the plan's overlap: the manifest under which both workloads of each pair run.
//
// Whatever a handover changes in the cluster is in that manifest, or is a new value for a field that is.
// So at any moment `helm uninstall` removes everything, and `helm rollback` undoes everything.
func (r *Release) overlay(ctx context.Context, p *plan, past []*manifest, final *manifest) error {
	taken := map[identity]bool{}
	for _, before := range past {
		before.keep(func(o object) bool {
			_, lingers := lingering[o.GroupKind]
			if o.isWorkload() {
				lingers = slices.ContainsFunc(p.pairs, func(pair *pair) bool { return pair.old.identity == o.identity })
			}
			lingers = lingers && !final.has(o.identity) && !taken[o.identity]
			taken[o.identity] = true
			return lingers
		})
		p.leftovers = append(p.leftovers, before.objects...)
	}

	var holds []hold
	for _, o := range final.objects {
		if o.is(serviceKind) || o.is(budgetKind) || o.is(autoscalerKind) {
			holds = append(holds, hold{during: o, final: o.detached()})
		}
	}
	for _, pair := range p.pairs {
		pair.holdOld()
		pair.holdAutoscalers(p.leftovers, final.objects)
		pair.holdBudgets(p.leftovers, final.objects)
		if err := r.holdServices(ctx, pair, p.leftovers, final); err != nil {
			return err
		}
	}
	for _, held := range holds {
		if held.during = held.during.detached(); !held.during.Equal(held.final.Node) {
			p.holds = append(p.holds, held)
		}
	}

	// Helm 3 applies in this order, and the old budgets and autoscalers must be held before any new pod starts.
	var parts [][]byte
	for _, before := range past {
		if len(before.objects) > 0 {
			parts = append(parts, before.bytes())
		}
	}
	p.overlap = join(append(parts, final.bytes())...)
	return nil
}

// holdOld marks the old workload, and keeps Helm from replacing or adding any of its pods.
func (p *pair) holdOld() {
	p.old.Ensure("metadata", "annotations").Set(markAnnotation, p.mark.String())
	spec := p.old.Get("spec")
	if p.live.kind().PerNode {
		spec.Set("updateStrategy", map[string]string{"type": string(appsv1.OnDeleteDaemonSetStrategyType)})
		for _, node := range retiredNodes(p.live) {
			excludeNode(p.old, node)
		}
		// With the field in the manifest from the start, a rollback also undoes the nodes added to it later.
		excludeNode(p.old, noNode)
	}
	if spec.Get("replicas").Exists() {
		spec.Set("replicas", p.live.Spec.Replicas)
	}
	if retention := spec.Get("persistentVolumeClaimRetentionPolicy"); retention.Exists() {
		retention.Set("whenScaled", string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType))
	}
}

// holdAutoscalers idles those of the old workload, which would undo its retirement, and notes the size
// that the new workload's will bring it to.
func (p *pair) holdAutoscalers(leftovers, final []object) {
	for _, o := range leftovers {
		switch {
		case !o.scales(p.old):
		case o.is(scaledObjectKind):
			o.Ensure("metadata", "annotations").Set("autoscaling.keda.sh/paused", "true")
		default: // An HPA cannot be paused, but does nothing without its target.
			o.Get("spec", "scaleTargetRef").Set("name", "paused-by-helm-reshape")
		}
	}
	for _, o := range final {
		if !o.scales(p.new) {
			continue
		}
		// The load needs the pods that it has now, and a new workload would start from the minimum.
		if spec := o.Get("spec"); o.is(autoscalerKind) && !p.live.kind().PerNode && !p.mark.goesBack() {
			least, _ := spec.Get("minReplicas").Int()
			most, _ := spec.Get("maxReplicas").Int()
			if strength := min(p.mark.Replicas, most); strength > max(least, 1) {
				spec.Set("minReplicas", strength)
			}
		}
		for _, field := range []string{"minReplicas", "minReplicaCount"} {
			least, _ := o.Get("spec", field).Int()
			p.minReplicas = max(p.minReplicas, least)
		}
		// The count that the chart writes beside an autoscaler is not the strength to go back to.
		if spec := p.new.Get("spec"); p.mark.goesBack() && spec.Get("replicas").Exists() {
			spec.Set("replicas", p.mark.Replicas)
		}
	}
}

// holdBudgets keeps evictions possible. Kubernetes refuses them for a pod under two budgets, and for every
// pod of a budget that needs a replica count but selects a DaemonSet's pod.
func (p *pair) holdBudgets(leftovers, final []object) {
	oldHasOwn := false
	for _, budget := range leftovers {
		oldHasOwn = oldHasOwn || budget.covers(p.old)
		if budget.covers(p.new) {
			budget.leaveOut(p.new)
		}
	}
	for _, budget := range final {
		if budget.covers(p.old) && (oldHasOwn || p.live.kind().PerNode) {
			budget.leaveOut(p.old)
		}
	}
}

// covers reports whether the object is a budget that selects a workload's pods.
func (o object) covers(workload object) bool {
	if !o.is(budgetKind) || o.namespace != workload.namespace || !o.Get("spec", "selector").Exists() {
		return false
	}
	written, err := decode[metav1.LabelSelector](o.Get("spec", "selector"))
	if err != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	pod := workload.podLabels()
	pod[workload.kind().OwnLabel], pod[workload.kind().RevisionLabel] = "", ""
	return err == nil && selector.Matches(pod)
}

func (o object) leaveOut(workload object) {
	o.Ensure("spec", "selector", "matchExpressions").Append(map[string]string{
		"key": workload.kind().OwnLabel, "operator": string(metav1.LabelSelectorOpDoesNotExist),
	})
}
