package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

// The names under which the API server records who set a field.
const (
	helmManager = "helm"
	ownManager  = "helm-reshape"
)

func (r *Release) resourceOf(o object) dynamic.ResourceInterface {
	return r.Dynamic.Resource(versionOf(o.Node).GroupVersion().WithResource(lingering[o.GroupKind].name)).Namespace(o.namespace)
}

// liveWorkload returns nil if the workload does not exist.
func (r *Release) liveWorkload(ctx context.Context, o object) (*workload, error) {
	live, err := r.resourceOf(o).Get(ctx, o.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decode[workload](live)
}

// update changes an object just as the revision's Helm would. Any other way leaves a field that a later
// rollback does not undo, or that a later server-side apply conflicts with.
func (r *Release) update(ctx context.Context, p *plan, from, to object) error {
	stored, err := r.Store.Get(ctx, r.Name, p.mark.Revision)
	if err != nil {
		return err
	}
	live, err := r.resourceOf(to).Get(ctx, to.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	to = to.detached()
	metadata := to.Get("metadata")
	metadata.Set("uid", string(live.GetUID())) // An apply would otherwise revive what an uninstall has just deleted.
	metadata.Ensure("labels").Set("app.kubernetes.io/managed-by", "Helm")
	metadata.Ensure("annotations").With("meta.helm.sh/release-name", r.Name).Set("meta.helm.sh/release-namespace", r.Namespace)

	patchType, options := types.ApplyPatchType, metav1.PatchOptions{FieldManager: helmManager, Force: new(true)}
	patch, err := to.MarshalJSON()
	if stored.ApplyMethod != "ssa" {
		patchType, options.Force = types.StrategicMergePatchType, nil
		patch, err = threeWayPatch(from, to, live)
	}
	if err == nil {
		_, err = r.resourceOf(to).Patch(ctx, to.name, patchType, patch, options)
	}
	if err != nil {
		return fmt.Errorf("updating %s: %w", to, err)
	}
	return nil
}

func threeWayPatch(from, to object, live json.Marshaler) ([]byte, error) {
	typed, err := scheme.Scheme.New(versionOf(to.Node))
	if err != nil {
		return nil, err
	}
	mergeKeys, keysErr := strategicpatch.NewPatchMetaFromStruct(typed)
	original, fromErr := from.MarshalJSON()
	modified, toErr := to.MarshalJSON()
	current, liveErr := live.MarshalJSON()
	if err := errors.Join(keysErr, fromErr, toErr, liveErr); err != nil {
		return nil, err
	}
	return strategicpatch.CreateThreeWayMergePatch(original, modified, current, mergeKeys, true)
}

// scale sets the replicas of a workload whose manifest leaves them to an autoscaler, and as that would.
func (r *Release) scale(ctx context.Context, o object, replicas int) error {
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	_, err := r.resourceOf(o).Patch(ctx, o.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: ownManager}, "scale")
	if err != nil {
		return fmt.Errorf("scaling %s: %w", o, err)
	}
	return nil
}

// remove deletes an object, unless Helm would keep it.
func (r *Release) remove(ctx context.Context, o object) error {
	live, err := r.resourceOf(o).Get(ctx, o.name, metav1.GetOptions{})
	if err == nil && !isKept(live) {
		err = r.resourceOf(o).Delete(ctx, o.name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s: %w", o, err)
	}
	return nil
}

func isKept(live metav1.Object) bool {
	return live.GetAnnotations()["helm.sh/resource-policy"] == "keep"
}
