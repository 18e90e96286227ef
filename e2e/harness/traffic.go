//go:build e2e

package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/utils/ptr"
)

// Recording is every change to some of a namespace's objects since it began.
type Recording struct {
	ns     *Namespace
	mutex  sync.Mutex
	events []watch.Event
}

// Record starts with the objects as they are, and then follows them until the test ends.
func (ns *Namespace) Record(sources ...*cache.ListWatch) *Recording {
	ns.t.Helper()
	r := &Recording{ns: ns}
	for _, source := range sources {
		list, err := source.ListWithContext(ns.t.Context(), metav1.ListOptions{})
		check(ns.t, err)
		check(ns.t, meta.EachListItem(list, func(item runtime.Object) error {
			r.add(watch.Event{Type: watch.Added, Object: item})
			return nil
		}))
		watcher, err := watchtools.NewRetryWatcherWithContext(ns.t.Context(), list.(metav1.ListInterface).GetResourceVersion(), source)
		check(ns.t, err)
		go func() {
			for event := range watcher.ResultChan() {
				if _, isObject := event.Object.(metav1.Object); isObject {
					r.add(event)
				}
			}
		}()
	}
	return r
}

// Core is a source for Record, such as "pods".
func (ns *Namespace) Core(resource string) *cache.ListWatch {
	return cache.NewListWatchFromClient(ns.Client.CoreV1().RESTClient(), resource, ns.Name, fields.Everything())
}

func (r *Recording) add(event watch.Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events = append(r.events, event)
}

// Events returns the changes so far in the order that they were stored, across all sources.
func (r *Recording) Events() []watch.Event {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.SortedStableFunc(slices.Values(r.events), func(a, b watch.Event) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
}

func revisionOf(event watch.Event) int {
	revision, _ := strconv.Atoi(event.Object.(metav1.Object).GetResourceVersion())
	return revision
}

// Traffic is what a Service's clients meet, from the moment that it is watched.
type Traffic struct {
	*Recording
	service string
	since   int
}

// Moment is one state of a Service.
type Moment struct {
	// Ready counts its ready endpoints, and Nodes the nodes that have one.
	Ready, Nodes int
	Local        bool
}

// WatchTraffic waits until a Service has that many ready endpoints, and records it from then on.
func (ns *Namespace) WatchTraffic(service string, ready int) *Traffic {
	ns.t.Helper()
	endpoints := cache.NewListWatchFromClient(ns.Client.DiscoveryV1().RESTClient(), "endpointslices", ns.Name, fields.Everything())
	traffic := &Traffic{Recording: ns.Record(ns.Core("services"), endpoints), service: service}
	traffic.Until(ready)
	return traffic
}

// Until waits until the Service has exactly that many ready endpoints, all of them pods that are there to
// stay. It returns each state since the last call.
func (tr *Traffic) Until(ready int) (moments []Moment) {
	tr.ns.t.Helper()
	since := tr.since
	Await(tr.ns.t, fmt.Sprintf("%d ready endpoints of Service/%s", ready, tr.service), func() error {
		var pods []types.UID
		moments, pods, tr.since = tr.replay(since)
		staying := slices.DeleteFunc(tr.ns.Pods(""), func(pod corev1.Pod) bool { return !IsReady(pod) || !slices.Contains(pods, pod.UID) })
		if len(pods) != ready || len(staying) != ready {
			return fmt.Errorf("it went through %v", moments)
		}
		return nil
	})
	return moments
}

// SoFar returns each state since the last call of Until, without waiting.
func (tr *Traffic) SoFar() []Moment {
	moments, _, _ := tr.replay(tr.since)
	return moments
}

// replay returns the states from a revision on, and the last one's pods and revision.
func (tr *Traffic) replay(since int) (moments []Moment, pods []types.UID, revision int) {
	endpoints := map[string][]discoveryv1.Endpoint{}
	local := false
	for _, event := range tr.Events() {
		switch object := event.Object.(type) {
		case *corev1.Service:
			if object.Name == tr.service {
				local = ptr.Deref(object.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal
			}
		case *discoveryv1.EndpointSlice:
			if delete(endpoints, object.Name); event.Type != watch.Deleted && object.Labels[discoveryv1.LabelServiceName] == tr.service {
				endpoints[object.Name] = object.Endpoints
			}
		}
		nodes := map[string]bool{}
		pods = nil
		for _, slice := range endpoints {
			for _, endpoint := range slice {
				if *endpoint.Conditions.Ready {
					pods, nodes[*endpoint.NodeName] = append(pods, endpoint.TargetRef.UID), true
				}
			}
		}
		if revision = revisionOf(event); revision >= since {
			moments = append(moments, Moment{Ready: len(pods), Nodes: len(nodes), Local: local})
		}
	}
	return slices.Compact(moments), pods, revision
}
