package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// prepareUpgrade returns the manifests that Helm is to apply.
func (in *invocation) prepareUpgrade(ctx context.Context, manifests []byte) ([]byte, error) {
	if !mayStopRolling(manifests) {
		return manifests, nil
	}
	releases, err := in.releases()
	if err != nil {
		return nil, err
	}
	last, err := releases.Last(ctx, in.args.Positional[0])
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, err
	}
	return in.dropRollingUpdates(ctx, manifests, in.appliesServerSide(last))
}

func mayStopRolling(manifests []byte) bool {
	return bytes.Contains(manifests, []byte(release.Deployment.OtherStrategy)) || bytes.Contains(manifests, []byte(release.StatefulSet.OtherStrategy))
}

// dropRollingUpdates lets Helm take running workloads to Recreate or OnDelete. The API server gave them a
// rollingUpdate, which Helm does not remove, and then rejects it beside the new type.
func (in *invocation) dropRollingUpdates(ctx context.Context, manifests []byte, serverSide bool) ([]byte, error) {
	reader, err := in.cluster()
	if err != nil {
		return nil, err
	}
	wanted := release.ReadStored(manifests, in.namespace)
	for _, w := range wanted.Workloads {
		switch {
		case w.Kind.PerNode || w.Rolls() || w.Strategy().Get("rollingUpdate").Exists(): // A DaemonSet may keep it.
		case serverSide:
			// Its controller may write its status meanwhile.
			err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return in.claimRollingUpdate(ctx, reader.Resource(w.Object), w) })
		case w.Kind.HasOrdinals: // A client-side patch clears a Deployment's unasked.
			var live *unstructured.Unstructured
			if live, err = reader.Resource(w.Object).Get(ctx, w.Name(), metav1.GetOptions{}); err == nil && hasRollingUpdate(live, w) {
				w.Strategy().Set("rollingUpdate", nil)
			}
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("%s: %w", w, err)
		}
	}
	return wanted.Bytes(0), nil
}

func hasRollingUpdate(live *unstructured.Unstructured, w *release.Workload) bool {
	_, found, _ := unstructured.NestedMap(live.Object, "spec", w.Kind.StrategyKey, "rollingUpdate")
	return found
}

// claimRollingUpdate makes Helm the field's owner, so that its next apply removes it. The workload itself
// does not change, so nothing needs undoing if Helm fails first.
func (in *invocation) claimRollingUpdate(ctx context.Context, client dynamic.ResourceInterface, w *release.Workload) error {
	live, err := client.Get(ctx, w.Name(), metav1.GetOptions{})
	if err != nil || !hasRollingUpdate(live, w) {
		return err
	}
	path := []string{"f:spec", "f:" + w.Kind.StrategyKey, "f:rollingUpdate"}
	entries := live.GetManagedFields()
	for i, entry := range entries {
		var owned yamldoc.Node
		if err := json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned); err != nil {
			return err
		}
		switch {
		case entry.Manager != cluster.HelmManager && owned.Get(path...).Exists():
			return fmt.Errorf("server-side apply cannot make its strategy %s, since %s has set its rollingUpdate; pass --server-side=false",
				w.Kind.OtherStrategy, entry.Manager)
		case entry.Manager == cluster.HelmManager && entry.Operation == metav1.ManagedFieldsOperationApply:
			owned.Ensure(path...).Ensure(".")
			for _, field := range w.Kind.RollingUpdateFields {
				owned.Ensure(path...).Ensure("f:" + field)
			}
			fields, _ := json.Marshal(&owned) // It was just read from JSON.
			entries[i].FieldsV1 = metav1.NewFieldsV1(string(fields))
		}
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ResourceVersion: live.GetResourceVersion(), ManagedFields: entries}})
	if err == nil && !in.args.DryRun() {
		_, err = client.Patch(ctx, w.Name(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: cluster.HelmManager})
	}
	return err
}

// appliesServerSide follows Helm 4, whose default is the method of a stored revision. One that
// --install does not find is nil.
func (in *invocation) appliesServerSide(stored *storage.Record) bool {
	if method := in.args.Value("server-side"); method == "true" || method == "false" {
		return method == "true"
	}
	return in.helm.Major == 4 && (stored == nil || stored.ApplyMethod == "ssa")
}
