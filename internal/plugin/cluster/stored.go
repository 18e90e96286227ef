package cluster

import (
	"context"
	"os"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// OpenStore opens Helm's storage for a namespace, or with "" for all.
func (r Reader) OpenStore(namespace string) (*storage.Store, error) {
	return storage.NewStore(r.Client.CoreV1(), namespace, os.Getenv("HELM_DRIVER"))
}

// Stored reads the revisions whose pods may be running: the last one, and the deployed one if that failed.
func (r Reader) Stored(ctx context.Context, cluster *release.Cluster, _ []*release.Workload) error {
	store, unreadable := r.OpenStore(r.Namespace)
	if unreadable != nil || r.Name == "" {
		return nil //nolint:nilerr // An install works with any driver.
	}
	revisions, err := store.LastAndCurrent(ctx, r.Name)
	for _, revision := range revisions {
		cluster.Stored = append(cluster.Stored, release.ReadStored([]byte(revision.Manifest), r.Namespace))
	}
	return err
}
