package explain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// State is a workload in short phrases.
type State struct {
	Kind      string   `json:"kind"`
	Replicas  string   `json:"replicas"`
	Budget    []string `json:"budget"`
	Placement []string `json:"placement"`
	Services  []string `json:"services"`
}

func states(r *release.Release) map[*release.Workload]*State {
	// Patches may have relabelled or removed pods since the rules indexed them.
	r.IndexPods()
	all := map[*release.Workload]*State{}
	for _, w := range r.Workloads {
		all[w] = &State{w.Kind.Name, replicas(r, w), []string{}, placement(w), []string{}}
		if own, has := w.OwnBudget(); has {
			all[w].Budget = append(all[w].Budget, limit(own.Spec()))
		}
	}
	for _, budget := range r.Budgets() {
		for w := range r.Select(budget.Scope()) {
			all[w].Budget = append(all[w].Budget, limit(budget.Spec()))
		}
	}
	for _, service := range r.Services() {
		for w := range r.Select(service.Scope()) {
			all[w].Services = append(all[w].Services, traffic(service))
		}
	}
	return all
}

func replicas(r *release.Release, w *release.Workload) string {
	if w.Kind.PerNode {
		return "per node"
	}
	count := strconv.Itoa(r.MinReplicas(w))
	if autoscaler := r.Autoscaler(w); autoscaler != nil {
		return count + "-" + cmp.Or(autoscaler.Spec().Get("maxReplicas").Text(), autoscaler.Spec().Get("maxReplicaCount").Text())
	}
	if w.Host != nil && w.Spec().Get(release.HostAutoscaler).Len() > 0 {
		return "autoscaled"
	}
	return count
}

func limit(budget *yamldoc.Node) string {
	if amount, ok := release.AmountOf(budget.Get("maxUnavailable")); ok {
		return "max " + amount.String() + " down"
	}
	if amount, ok := release.AmountOf(budget.Get("minAvailable")); ok {
		return "min " + amount.String() + " up"
	}
	return "no limit"
}

// placement lists how the pods keep away from each other. The topology is named unless it is the node.
func placement(w *release.Workload) []string {
	phrases := []string{}
	add := func(phrase, key string) {
		if key != release.HostnameKey {
			phrase += "/" + release.DomainNoun(key)
		}
		if !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	for _, term := range w.AntiAffinity() {
		switch {
		case !term.IsAboutOwner():
			add("avoids others", release.HostnameKey)
		case term.Required:
			add("required", term.TopologyKey())
		default:
			add("preferred", term.TopologyKey())
		}
	}
	for _, spread := range w.Spreads() {
		if spread.Hard() {
			add("hard spread", spread.TopologyKey())
		} else {
			add("spread", spread.TopologyKey())
		}
	}
	return phrases
}

// traffic says where a Service's traffic may go.
func traffic(service release.Service) string {
	if service.Headless() {
		return "headless"
	}
	spec := service.Spec()
	phrase := cmp.Or(spec.Get("internalTrafficPolicy").Text(), release.ClusterTraffic)
	if phrase == release.ClusterTraffic {
		phrase = cmp.Or(spec.Get("trafficDistribution").Text(), phrase)
	}
	if spec.Get("externalTrafficPolicy").Text() == release.LocalTraffic {
		phrase += ", external Local"
	}
	return phrase
}
