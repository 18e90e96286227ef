package handover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// view is one pair as the cluster shows it.
type view struct {
	// old and new are nil while they do not exist.
	old, new *workload
	// oldPods and newPods are sorted by name, and hold no pod that has ended or is leaving.
	oldPods, newPods []*corev1.Pod
	// leaving are the old pods that are being deleted, or that a retirement has left no place for.
	leaving []*corev1.Pod
	// serving holds the new pods that are ready, and ready endpoints of all the pair's Services.
	serving map[types.UID]bool
	// rejection is the API server's last reason for not creating a new pod.
	rejection string
}

// watcher keeps a copy of the objects that concern one pair, and of no others.
type watcher struct {
	pair                                          *pair
	old, new, oldPods, newPods, endpoints, events cache.Store
}

// watch returns once the copy is complete, and then signals each change until ctx ends.
func (r *Release) watch(ctx context.Context, p *pair, changed chan<- struct{}) (*watcher, error) {
	w, f := &watcher{pair: p}, &feeds{ctx: ctx, changed: changed}
	namespace := p.Old.Namespace()
	follow := func(o *release.Workload) (workloads, pods cache.Store) {
		selector, _ := decode[metav1.LabelSelector](o.SelectorNode()) // Helm reports a malformed one.
		ofKind := metav1.LabelSelectorRequirement{Key: o.Kind.ExclusiveLabel, Operator: metav1.LabelSelectorOpExists}
		selector.MatchExpressions = append(selector.MatchExpressions, ofKind)
		return feed(f, r.Resource(o.Object), &unstructured.Unstructured{}, metav1.ListOptions{FieldSelector: "metadata.name=" + o.Name()}),
			feed(f, r.Client.CoreV1().Pods(namespace), &corev1.Pod{}, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(selector)})
	}
	w.old, w.oldPods = follow(p.Old)
	w.new, w.newPods = follow(p.New)
	if len(p.Services) > 0 {
		w.endpoints = feed(f, r.Client.DiscoveryV1().EndpointSlices(namespace), &discoveryv1.EndpointSlice{}, metav1.ListOptions{
			LabelSelector: fmt.Sprintf("%s in (%s)", discoveryv1.LabelServiceName, strings.Join(p.Services, ",")),
		})
	}
	// Events only add to what is known, so a user who may not read them does without.
	w.events = feed(&feeds{ctx: ctx, changed: changed}, r.Client.CoreV1().Events(namespace), &corev1.Event{}, metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
	if err := f.awaitSync(); err != nil {
		return nil, fmt.Errorf("a handover must list and watch the workloads, their pods and their endpoints (--no-handover switches without one): %w", err)
	}
	return w, nil
}

// watchNodes returns a pacer's admits. It starts on first use, which a handover with room never makes. A node
// that the user may not read gets the benefit of the doubt.
func (r *Release) watchNodes(ctx context.Context) func(*corev1.Pod, string) bool {
	nodes := sync.OnceValue(func() cache.Store {
		f := &feeds{ctx: ctx, listOnly: true}
		store := feed(f, r.Client.CoreV1().Nodes(), &corev1.Node{}, metav1.ListOptions{})
		if f.awaitSync() != nil {
			return cache.NewStore(cache.MetaNamespaceKeyFunc)
		}
		return store
	})
	return func(pod *corev1.Pod, name string) bool {
		node, known, _ := nodes().GetByKey(name)
		return !known || cluster.Node(node.(*corev1.Node)).Admits(cluster.Pod(pod))
	}
}

// feeds collects informers, and the first reason why one cannot start.
type feeds struct {
	ctx     context.Context
	changed chan<- struct{}
	// listOnly accepts a user who may not watch. The informer then lists again from time to time.
	listOnly bool
	synced   []cache.InformerSynced
	err      error
}

func (f *feeds) awaitSync() error {
	const limit = time.Minute
	ctx, cancel := context.WithTimeoutCause(f.ctx, limit, fmt.Errorf("the API server did not list them within %s", limit))
	defer cancel()
	if f.err == nil && !cache.WaitForCacheSync(ctx.Done(), f.synced...) {
		return context.Cause(ctx)
	}
	return f.err
}

type listerWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func feed[List runtime.Object](f *feeds, client listerWatcher[List], example runtime.Object, only metav1.ListOptions) cache.Store {
	// An informer retries for ever, so a missing permission has to be found first.
	probe := only
	probe.Limit = 1
	_, err := client.List(f.ctx, probe)
	if err == nil && !f.listOnly {
		var changes watch.Interface
		if changes, err = client.Watch(f.ctx, only); err == nil {
			changes.Stop()
		}
	}
	if err != nil {
		f.err = cmp.Or(f.err, err)
		return nil
	}

	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = only.LabelSelector, only.FieldSelector
		return options
	}
	signal := func(any) {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, narrow(options))
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return client.Watch(ctx, narrow(options))
			},
		},
		ObjectType: example,
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, now any) { signal(now) }},
	})
	go informer.RunWithContext(klog.NewContext(f.ctx, klog.Logger{}))
	f.synced = append(f.synced, informer.HasSynced)
	return store
}

func contents[T any](store cache.Store) []T {
	if store == nil {
		return nil
	}
	var items []T
	for _, item := range store.List() {
		items = append(items, item.(T))
	}
	return items
}

func (w *watcher) view() (v view, err error) {
	if v.old, v.oldPods, v.leaving, err = workloadWithPods(w.old, w.oldPods); err != nil {
		return view{}, err
	}
	if v.new, v.newPods, _, err = workloadWithPods(w.new, w.newPods); err != nil || v.new == nil {
		return v, err
	}
	type endpoint struct {
		service string
		pod     types.UID
	}
	ready := map[endpoint]bool{}
	for _, slice := range contents[*discoveryv1.EndpointSlice](w.endpoints) {
		for _, e := range slice.Endpoints {
			if e.TargetRef != nil && (e.Conditions.Ready == nil || *e.Conditions.Ready) {
				ready[endpoint{slice.Labels[discoveryv1.LabelServiceName], e.TargetRef.UID}] = true
			}
		}
	}
	v.serving = map[types.UID]bool{}
	for _, pod := range v.newPods {
		if isReady(pod) && !slices.ContainsFunc(w.pair.Services, func(service string) bool { return !ready[endpoint{service, pod.UID}] }) {
			v.serving[pod.UID] = true
		}
	}
	v.rejection = lastRejection(v.new, contents[*corev1.Event](w.events))
	return v, nil
}

func workloadWithPods(workloads, pods cache.Store) (w *workload, running, leaving []*corev1.Pod, err error) {
	found := contents[*unstructured.Unstructured](workloads)
	if len(found) == 0 {
		return nil, nil, nil, nil
	}
	if w, err = decode[workload](found[0]); err != nil {
		return nil, nil, nil, err
	}
	retired := retiredNodes(w)
	for _, pod := range contents[*corev1.Pod](pods) {
		switch {
		case !w.owns(pod) || cluster.HasEnded(pod):
		case pod.DeletionTimestamp != nil || slices.Contains(retired, pod.Spec.NodeName) ||
			w.kind().HasOrdinals && ordinal(pod) >= int(w.Spec.Ordinals.Start)+w.size():
			leaving = append(leaving, pod)
		default:
			running = append(running, pod)
		}
	}
	slices.SortFunc(running, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return w, running, leaving, nil
}

func lastRejection(w *workload, events []*corev1.Event) (message string) {
	latest := w.CreationTimestamp
	for _, event := range events {
		about := event.InvolvedObject
		viaReplicaSet := w.hasReplicaSets() && about.Kind == "ReplicaSet" && about.Name[:strings.LastIndex(about.Name, "-")+1] == w.Name+"-"
		if (about.UID == w.UID || viaReplicaSet) && !event.LastTimestamp.Before(&latest) {
			latest, message = event.LastTimestamp, event.Message
		}
	}
	return message
}
