// Package cluster reads what the rules and the handover need to know of a cluster into one value.
package cluster

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// HelmManager is Helm's name in managedFields.
const HelmManager = "helm"

// Reader reads the cluster of one Helm release.
type Reader struct {
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Name is "" if Helm is still to choose it.
	Name, Namespace string
}

// Part fills in one field of a cluster and touches no other, for some of a release's workloads.
type Part func(Reader, context.Context, *release.Cluster, []*release.Workload) error

// Read reads those parts at once. One that the user may not read stays unknown.
func (r Reader) Read(ctx context.Context, workloads []*release.Workload, parts ...Part) (*release.Cluster, error) {
	cluster := &release.Cluster{Namespace: r.Namespace}
	var group errgroup.Group
	for _, part := range parts {
		group.Go(func() error {
			if err := part(r, ctx, cluster, workloads); err != nil && !apierrors.IsForbidden(err) {
				return fmt.Errorf("reading from the cluster: %w", err)
			}
			return nil
		})
	}
	return cluster, group.Wait()
}

// Version reads the server's version.
func (r Reader) Version(_ context.Context, cluster *release.Cluster, _ []*release.Workload) error {
	info, err := r.Client.Discovery().ServerVersion()
	if err == nil {
		cluster.Version, _ = release.ParseVersion(info.GitVersion) // One that is not 1.N stays unknown.
	}
	return err
}

// Nodes reads all the nodes.
func (r Reader) Nodes(ctx context.Context, cluster *release.Cluster, _ []*release.Workload) error {
	return list(ctx, r.Client.CoreV1().Nodes().List, func(live *corev1.Node) { cluster.Nodes = append(cluster.Nodes, Node(live)) })
}

// DaemonSets reads those that run under the workloads' names. Like Helm, it needs no right to list them.
func (r Reader) DaemonSets(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	for _, w := range workloads {
		if !w.Kind.PerNode && !w.ChartKind.PerNode {
			continue
		}
		live, err := r.Client.AppsV1().DaemonSets(cluster.NamespaceOf(w.Object)).Get(ctx, w.Name(), metav1.GetOptions{})
		if err == nil {
			cluster.Workloads = append(cluster.Workloads, release.Live(objectOf(live).Node))
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// Workloads reads the Deployments, DaemonSets and StatefulSets that run under the workloads' names, in three lists a namespace.
func (r Reader) Workloads(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	apps, namespaces := r.Client.AppsV1(), r.namespacesOf(workloads)
	names := map[string]bool{}
	for _, w := range workloads {
		names[w.Name()] = true
	}
	add := func(live runtime.Object) {
		if names[live.(metav1.Object).GetName()] {
			cluster.Workloads = append(cluster.Workloads, release.Live(objectOf(live).Node))
		}
	}
	return errors.Join(listIn(ctx, namespaces, apps.Deployments, add), listIn(ctx, namespaces, apps.DaemonSets, add), listIn(ctx, namespaces, apps.StatefulSets, add))
}

// CustomResources reads those that hold a workload whose kind is immutable.
func (r Reader) CustomResources(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	for _, w := range workloads {
		if w.ImmutableKind == nil {
			continue
		}
		live, err := r.Get(ctx, w.Resource())
		if err != nil {
			return err
		}
		if live != nil {
			cluster.CustomResources = append(cluster.CustomResources, live)
		}
	}
	return nil
}

// PDBs reads those in the workloads' namespaces that Helm has not marked as this release's.
func (r Reader) PDBs(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	return listIn(ctx, r.namespacesOf(workloads), r.Client.PolicyV1().PodDisruptionBudgets, func(live *policyv1.PodDisruptionBudget) {
		if o := objectOf(live); !o.BelongsTo(r.Name, r.Namespace) {
			cluster.PDBs = append(cluster.PDBs, release.PDB{Object: o})
		}
	})
}

// Services reads those in the workloads' namespaces.
func (r Reader) Services(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	return listIn(ctx, r.namespacesOf(workloads), r.Client.CoreV1().Services, func(live *corev1.Service) {
		cluster.Services = append(cluster.Services, release.Service{Object: &release.Object{Node: yamlOf(live)}})
	})
}

// Pods reads those in the workloads' namespaces that have not ended.
func (r Reader) Pods(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	return listIn(ctx, r.namespacesOf(workloads), r.Client.CoreV1().Pods, func(live *corev1.Pod) {
		if !HasEnded(live) {
			cluster.Pods = append(cluster.Pods, Pod(live))
		}
	})
}
