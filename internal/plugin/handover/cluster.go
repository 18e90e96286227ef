package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// ownManager is the plugin's name in managedFields.
const ownManager = "helm-reshape"

// liveWorkload returns nil if the workload does not exist.
func (r *Release) liveWorkload(ctx context.Context, o *release.Object) (*workload, error) {
	live, err := r.Resource(o).Get(ctx, o.Name(), metav1.GetOptions{})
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
func (d *driver) update(ctx context.Context, from, to *release.Object) (generation int64, err error) {
	if d.attempt == nil {
		if d.attempt, err = d.Store.Get(ctx, d.Name, d.plan.mark.Revision); err != nil {
			return 0, err
		}
	}
	live, err := d.Resource(to).Get(ctx, to.Name(), metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	if live.GetAnnotations()[markAnnotation] != to.Annotation(markAnnotation) {
		return 0, errOvertaken
	}
	to = to.Detached()
	metadata := to.Node.Get("metadata")
	metadata.Set("uid", string(live.GetUID())) // An apply would otherwise revive what an uninstall has just deleted.
	metadata.Ensure("labels").Set("app.kubernetes.io/managed-by", "Helm")
	metadata.Ensure("annotations").With(release.ReleaseNameAnnotation, d.Name).Set(release.ReleaseNamespaceAnnotation, d.Namespace)

	patchType, options := types.ApplyPatchType, metav1.PatchOptions{FieldManager: cluster.HelmManager, Force: new(true)}
	patch, err := to.Node.MarshalJSON()
	if d.attempt.ApplyMethod != "ssa" {
		options.Force = nil
		patchType, patch, err = threeWayPatch(from, to, live)
	}
	if err == nil {
		live, err = d.Resource(to).Patch(ctx, to.Name(), patchType, patch, options)
	}
	if err != nil {
		return 0, fmt.Errorf("updating %s: %w", to, err)
	}
	return live.GetGeneration(), nil
}

func threeWayPatch(from, to *release.Object, live json.Marshaler) (types.PatchType, []byte, error) {
	original, fromErr := from.Node.MarshalJSON()
	modified, toErr := to.Node.MarshalJSON()
	current, liveErr := live.MarshalJSON()
	if err := errors.Join(fromErr, toErr, liveErr); err != nil {
		return "", nil, err
	}
	typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(to.APIVersion(), to.Kind()))
	if err != nil { // A custom resource.
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
		return types.MergePatchType, patch, err
	}
	mergeKeys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, mergeKeys, true)
	return types.StrategicMergePatchType, patch, err
}

// remove deletes an object, unless Helm would keep it.
func (r *Release) remove(ctx context.Context, o *release.Object) error {
	live, err := r.Resource(o).Get(ctx, o.Name(), metav1.GetOptions{})
	if err == nil && !isKept(live) {
		err = r.Resource(o).Delete(ctx, o.Name(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s: %w", o, err)
	}
	return nil
}

func isKept(live metav1.Object) bool {
	return live.GetAnnotations()["helm.sh/resource-policy"] == "keep"
}
