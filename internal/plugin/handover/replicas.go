package handover

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// pin is a workload of the final manifest whose spec.replicas the overlap sets.
type pin struct {
	*release.Workload
	// declared says that the final manifest has a count too, and resizes that the live one differs from the overlap's.
	declared, resizes bool
}

var minimumField = map[string]string{"HorizontalPodAutoscaler": "minReplicas", "ScaledObject": "minReplicaCount"}

// pinReplicas starts a new workload with as many pods as the old one had, whoever had scaled that, unless the
// manifest asks for another count. An old workload that returns gets its own count back.
func (r *Release) pinReplicas(ctx context.Context, p *plan, w *release.Workload, marks map[overlap.ID]mark) error {
	if w.Kind.PerNode {
		return nil
	}
	declared, autoscaler := w.Spec().Get("replicas"), p.final.Autoscaler(w)
	own, returns := marks[overlap.IDOf(w.Object)]
	replicas := own.Replicas
	for old, m := range marks {
		succeeds := !returns && m.Successor == w.String() && old.Namespace == w.Namespace() && !release.KindNamed(old.Kind).PerNode
		if succeeds && declared.Text() != "0" && (autoscaler != nil || declared.Text() == m.Declared) {
			replicas = max(replicas, m.Replicas)
		}
	}
	if autoscaler != nil && !returns {
		if most, limited := cmp.Or(autoscaler.Spec().Get("maxReplicas"), autoscaler.Spec().Get("maxReplicaCount")).Int(); limited {
			replicas = min(replicas, most)
		}
		// It has seen little of the load yet, and must not scale down on that.
		if replicas > p.final.MinReplicas(w) {
			autoscaler.Spec().Set(minimumField[autoscaler.Kind()], replicas)
		}
	}
	if count, _ := declared.Int(); !returns && replicas <= max(count, 1) {
		return nil
	}
	live, err := r.liveWorkload(ctx, w.Object)
	if err != nil {
		return err
	}
	if live != nil {
		replicas = max(replicas, live.size())
	}
	p.pins = append(p.pins, pin{w, declared.Exists(), live != nil && live.size() != replicas})
	w.Spec().Set("replicas", replicas)
	return nil
}

// freeReplicas lets Helm's server-side apply resize the pinned workloads, whoever scaled them last.
func (r *Release) freeReplicas(ctx context.Context, p *plan) error {
	for _, pin := range p.pins {
		if !pin.resizes {
			continue
		}
		if err := r.disownReplicas(ctx, pin.Object, func(manager string) bool { return manager != cluster.HelmManager }); err != nil {
			return err
		}
	}
	return nil
}

// conflictBackoff outlasts a controller that is busy with the workload's status.
var conflictBackoff = wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Factor: 1.3, Jitter: 0.5}

// disownReplicas takes spec.replicas from some field managers, and keeps its value. If Helm kept the field,
// its next server-side apply of a manifest without one would scale the workload to 1.
func (r *Release) disownReplicas(ctx context.Context, o *release.Object, from func(manager string) bool) error {
	err := retry.RetryOnConflict(conflictBackoff, func() error {
		live, err := r.Resource(o).Get(ctx, o.Name(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		entries, _, _ := unstructured.NestedSlice(live.Object, "metadata", "managedFields")
		owned := false
		entries = slices.DeleteFunc(entries, func(item any) bool {
			entry, _ := item.(map[string]any)
			manager, _ := entry["manager"].(string)
			spec, _, _ := unstructured.NestedMap(entry, "fieldsV1", "f:spec")
			if _, owns := spec["f:replicas"]; !owns || !from(manager) {
				return false
			}
			owned = true
			unstructured.RemoveNestedField(entry, "fieldsV1", "f:spec", "f:replicas")
			return entry["subresource"] == "scale"
		})
		if !owned {
			return nil
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": live.GetResourceVersion(), "managedFields": entries}})
		if err == nil {
			_, err = r.Resource(o).Patch(ctx, o.Name(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ownManager})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("releasing spec.replicas of %s: %w", o, err)
	}
	return nil
}
