package release

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Resources holds amounts by name, in thousandths.
type Resources map[string]int64

func readResources(list *yamldoc.Node) Resources {
	resources := Resources{}
	for _, field := range list.Fields() {
		if quantity, err := resource.ParseQuantity(field.Text()); err == nil {
			resources[field.Key()] = quantity.MilliValue()
		}
	}
	return resources
}

// Add adds other's amounts that many times.
func (r Resources) Add(other Resources, times int64) {
	for name, amount := range other {
		r[name] += amount * times
	}
}

func (r Resources) raiseTo(other Resources) {
	for name, amount := range other {
		r[name] = max(r[name], amount)
	}
}

// Requests returns what the scheduler reserves for one pod, its place among the node's pods included.
func (w *Workload) Requests() Resources {
	pod := w.PodSpec()
	// An init container runs alone, but for the sidecars that have started before it.
	running, starting := Resources{}, Resources{}
	for _, container := range pod.Get("initContainers").Items() {
		requests := requestsOf(container)
		if isSidecar(container) {
			running.Add(requests, 1)
		} else {
			requests.Add(running, 1)
			starting.raiseTo(requests)
		}
	}
	for _, container := range pod.Get("containers").Items() {
		running.Add(requestsOf(container), 1)
	}
	running.raiseTo(starting)
	for name, amount := range readResources(pod.Get("resources", "requests")) {
		running[name] = amount
	}
	running.Add(readResources(pod.Get("overhead")), 1)
	running["pods"] = 1000
	return running
}

// requestsOf takes a limit for the request that is missing, as the API server does.
func requestsOf(container *yamldoc.Node) Resources {
	requests := readResources(container.Get("resources", "limits"))
	for name, amount := range readResources(container.Get("resources", "requests")) {
		requests[name] = amount
	}
	return requests
}
