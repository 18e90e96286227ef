// Package cluster reads what the rules and the handover need to know of a cluster into one value.
package cluster

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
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

// Resource returns the client for an object, in its namespace.
func (r Reader) Resource(o *release.Object) dynamic.ResourceInterface {
	return r.ClusterResource(o).Namespace(overlap.IDOf(o).Namespace)
}

// ClusterResource returns the client for an object's kind, in no namespace.
func (r Reader) ClusterResource(o *release.Object) dynamic.NamespaceableResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind()))
	return r.Dynamic.Resource(resource)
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

// Node returns a live node in the rules' model.
func Node(live *corev1.Node) *release.Node {
	return release.NodeOf(nodeOf(trimmed(live), "v1", "Node"))
}

// DaemonSets reads those that run under the workloads' names. Like Helm, it needs no right to list them.
func (r Reader) DaemonSets(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	for _, w := range workloads {
		if !w.Kind.PerNode && !w.ChartKind.PerNode {
			continue
		}
		live, err := r.Client.AppsV1().DaemonSets(cluster.NamespaceOf(w.Object)).Get(ctx, w.Name(), metav1.GetOptions{})
		if err == nil {
			cluster.Workloads = append(cluster.Workloads, release.Live(nodeOf(live, "apps/v1", release.DaemonSet.Name)))
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// CustomResources reads those that hold a workload whose kind is immutable.
func (r Reader) CustomResources(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	for _, w := range workloads {
		if w.ImmutableKind == nil {
			continue
		}
		o := w.Resource()
		live, err := r.ClusterResource(o).Namespace(cluster.NamespaceOf(o)).Get(ctx, o.Name(), metav1.GetOptions{})
		if err == nil {
			cluster.CustomResources = append(cluster.CustomResources, &release.Object{Node: nodeOf(live, o.APIVersion(), o.Kind())})
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// PDBs reads those in the workloads' namespaces that Helm has not marked as this release's.
func (r Reader) PDBs(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	return listInNamespaces(ctx, cluster, workloads, r.Client.PolicyV1().PodDisruptionBudgets, func(live *policyv1.PodDisruptionBudget) {
		if live.Annotations[release.ReleaseNameAnnotation] != r.Name || live.Annotations[release.ReleaseNamespaceAnnotation] != r.Namespace {
			cluster.PDBs = append(cluster.PDBs, release.PDB{Object: &release.Object{Node: nodeOf(live, "policy/v1", "PodDisruptionBudget")}})
		}
	})
}

// Services reads those in the workloads' namespaces.
func (r Reader) Services(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	return listInNamespaces(ctx, cluster, workloads, r.Client.CoreV1().Services, func(live *corev1.Service) {
		cluster.Services = append(cluster.Services, release.Service{Object: &release.Object{Node: nodeOf(live, "v1", "Service")}})
	})
}

// Pods reads those in the workloads' namespaces that have not ended.
func (r Reader) Pods(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	return listInNamespaces(ctx, cluster, workloads, r.Client.CoreV1().Pods, func(live *corev1.Pod) {
		if !HasEnded(live) {
			cluster.Pods = append(cluster.Pods, Pod(live))
		}
	})
}

// Pod returns a live pod in the rules' model.
func Pod(live *corev1.Pod) *release.Workload {
	return release.Live(nodeOf(live, "v1", release.Pod.Name))
}

// HasEnded is true of an evicted pod too, which stays in the API but holds nothing.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

type lister[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
}

func listInNamespaces[Client lister[List], List, Item runtime.Object](ctx context.Context, cluster *release.Cluster, workloads []*release.Workload, in func(string) Client, each func(Item)) error {
	for _, namespace := range namespacesOf(cluster, workloads) {
		if err := list(ctx, in(namespace).List, each); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
}

func namespacesOf(cluster *release.Cluster, workloads []*release.Workload) (namespaces []string) {
	for _, w := range workloads {
		namespaces = append(namespaces, cluster.NamespaceOf(w.Object))
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

// list pages through a list.
func list[List, Item runtime.Object](ctx context.Context, page func(context.Context, metav1.ListOptions) (List, error), each func(Item)) error {
	return pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return page(ctx, options)
	}).
		EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			each(item.(Item))
			return nil
		})
}

// nodeOf adds the type, which a typed client leaves out.
func nodeOf(live metav1.Object, apiVersion, kind string) *yamldoc.Node {
	node, _ := yamldoc.FromAny(live) // Kubernetes' types always encode.
	return node.With("apiVersion", apiVersion).With("kind", kind)
}
