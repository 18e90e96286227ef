package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// A source lists one resource, in a namespace or with "" in all.
type source struct {
	resource string
	list     func(ctx context.Context, namespace string) ([]*release.Object, error)
	// everywhere is true if those of other namespaces matter too.
	everywhere bool
}

func namespaced[Client lister[List], List runtime.Object](resource string, in func(string) Client, everywhere bool) source {
	return source{resource, func(ctx context.Context, namespace string) (objects []*release.Object, err error) {
		err = list(ctx, in(namespace).List, func(live runtime.Object) { objects = append(objects, objectOf(live)) })
		return objects, err
	}, everywhere}
}

func clusterWide[Client lister[List], List runtime.Object](resource string, client Client) source {
	return namespaced[Client, List](resource, func(string) Client { return client }, true)
}

// Snapshot reads what decides a drain, for a namespace or with "" for all. Its requests grow only by paging.
func (r Reader) Snapshot(ctx context.Context, namespace string) (*release.Snapshot, error) {
	core, apps := r.Client.CoreV1(), r.Client.AppsV1()
	return r.read(ctx, namespace,
		clusterWide("nodes", core.Nodes()), clusterWide("persistentvolumes", core.PersistentVolumes()),
		namespaced("pods", core.Pods, true), namespaced("persistentvolumeclaims", core.PersistentVolumeClaims, true),
		namespaced("poddisruptionbudgets", r.Client.PolicyV1().PodDisruptionBudgets, true), namespaced("services", core.Services, false),
		namespaced("deployments", apps.Deployments, true), namespaced("daemonsets", apps.DaemonSets, true), namespaced("statefulsets", apps.StatefulSets, true))
}

// read lists all at once. What the user may not list everywhere, it lists in the namespace.
func (r Reader) read(ctx context.Context, namespace string, sources ...source) (*release.Snapshot, error) {
	objects, errs, unread := make([][]*release.Object, len(sources)), make([]error, len(sources)), make([]bool, len(sources))
	var group sync.WaitGroup
	for i, s := range sources {
		group.Go(func() {
			if s.everywhere || namespace == "" {
				objects[i], errs[i] = s.list(ctx, "")
			}
			partial := apierrors.IsForbidden(errs[i])
			if namespace != "" && (partial || !s.everywhere) {
				objects[i], errs[i] = s.list(ctx, namespace)
			}
			// Others' pods take up room, but their PDBs and owners hold nothing of this namespace.
			if unread[i] = apierrors.IsForbidden(errs[i]) || partial && s.resource == "pods"; apierrors.IsForbidden(errs[i]) {
				errs[i] = nil
			}
		})
	}
	group.Wait()
	snapshot := &release.Snapshot{Namespace: namespace}
	for i, s := range sources {
		if errs[i] != nil {
			return nil, fmt.Errorf("listing %s: %w", s.resource, errs[i])
		}
		if snapshot.Objects = append(snapshot.Objects, objects[i]...); unread[i] {
			snapshot.Unread = append(snapshot.Unread, s.resource)
		}
	}
	if len(snapshot.Unread) == len(sources) {
		return nil, errors.New("you may list none of these: " + strings.Join(snapshot.Unread, ", "))
	}
	return snapshot, nil
}

// AllPDBs reads those of a namespace, or with "" of all. It returns none to a user who may not list them.
func (r Reader) AllPDBs(ctx context.Context, namespace string) (pdbs []release.PDB, err error) {
	err = list(ctx, r.Client.PolicyV1().PodDisruptionBudgets(namespace).List, func(live runtime.Object) { pdbs = append(pdbs, release.PDB{Object: objectOf(live)}) })
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return pdbs, err
}
