package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Resource returns the client for an object, in its namespace.
func (r Reader) Resource(o *release.Object) dynamic.ResourceInterface {
	return r.ClusterResource(o).Namespace(overlap.IDOf(o).Namespace)
}

// ClusterResource returns the client for an object's kind, in no namespace.
func (r Reader) ClusterResource(o *release.Object) dynamic.NamespaceableResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(o.APIVersion(), o.Kind()))
	return r.Dynamic.Resource(resource)
}

// Get returns a namespaced object as it is in the cluster, or nil if it is not there.
func (r Reader) Get(ctx context.Context, o *release.Object) (*release.Object, error) {
	live, err := r.ClusterResource(o).Namespace(cmp.Or(o.Namespace(), r.Namespace)).Get(ctx, o.Name(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return objectOf(live), nil
}

// Resources that List takes.
var (
	ServiceAccounts = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	Autoscalers     = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
)

// List lists resources in the workloads' namespaces. What the user may not list, or the server lacks, is left out.
func (r Reader) List(ctx context.Context, workloads []*release.Workload, resources ...schema.GroupVersionResource) (objects []*release.Object, err error) {
	add := func(live runtime.Object) { objects = append(objects, objectOf(live)) }
	for _, resource := range resources {
		if err := listIn(ctx, r.namespacesOf(workloads), r.Dynamic.Resource(resource).Namespace, add); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
		}
	}
	return objects, nil
}

func (r Reader) namespacesOf(workloads []*release.Workload) (namespaces []string) {
	for _, w := range workloads {
		namespaces = append(namespaces, cmp.Or(w.Namespace(), r.Namespace))
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

type lister[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
}

// listIn passes over a namespace in which the user may not list.
func listIn[Client lister[List], List, Item runtime.Object](ctx context.Context, namespaces []string, in func(string) Client, each func(Item)) error {
	for _, namespace := range namespaces {
		if err := list(ctx, in(namespace).List, each); err != nil && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return nil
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
