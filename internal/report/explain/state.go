package explain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// State is a workload in short phrases.
type State struct {
	Kind      string  `json:"kind"`
	Replicas  string  `json:"replicas"`
	PDB       Phrases `json:"budget"`
	Placement Phrases `json:"placement"`
	Services  Phrases `json:"services"`
}

func states(r *release.Release) map[*release.Workload]*State {
	// Patches may have relabelled or removed pods since the rules indexed them.
	r.IndexPods()
	all := map[*release.Workload]*State{}
	for _, w := range r.Workloads {
		all[w] = &State{w.Kind.Name, replicas(r, w), nil, phrasesOf(placement(w)...), nil}
		if own, has := w.InlinePDB(); has {
			all[w].PDB = phrasesOf(limit(own))
		}
	}
	repeats := release.NewMemo[*phrase](r)
	add := func(position int, scope release.Scope, text string, to func(*State) *Phrases) {
		p := repeats.GetVariant(scope, text, func() *phrase {
			p := &phrase{text: text}
			for w := range r.Select(scope) {
				*to(all[w]) = append(*to(all[w]), p)
			}
			return p
		})
		p.positions = append(p.positions, position)
	}
	for i, pdb := range r.PDBs() {
		add(i, pdb.Scope(), limit(pdb), func(s *State) *Phrases { return &s.PDB })
	}
	repeats = release.NewMemo[*phrase](r)
	for i, service := range r.Services() {
		add(i, service.Scope(), traffic(service), func(s *State) *Phrases { return &s.Services })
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
	if w.ScaledByOperator() {
		return "autoscaled"
	}
	return count
}

func limit(pdb release.PDB) string {
	field, amount := pdb.Limit()
	return map[string]string{"maxUnavailable": "max " + amount.String() + " down", "minAvailable": "min " + amount.String() + " up", "": "no limit"}[field]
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
		case !term.MatchesOwner():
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
	phrase := cmp.Or(spec.Get(release.InternalPolicy).Text(), release.ClusterTraffic)
	if phrase == release.ClusterTraffic {
		phrase = cmp.Or(spec.Get("trafficDistribution").Text(), phrase)
	}
	if service.IsLocal(release.ExternalPolicy) {
		phrase += ", external Local"
	}
	return phrase
}
