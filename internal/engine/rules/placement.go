package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

const (
	modeRequired  = "required"
	modePreferred = "preferred"
	defaultWeight = 70
	spreadKey     = "topologySpreadConstraints"
)

// placePods keeps replicas apart, and clears the way for a DaemonSet.
func placePods(p *Pass) {
	for _, w := range p.editable {
		if w.Kind.PerNode {
			if w.Converted() {
				p.freePlacement(w)
			}
			continue
		}
		if p.expresses(w, "antiAffinity", w.PodField("spec", "affinity")) {
			p.setAntiAffinity(w)
		}
		if w.Settings.Spread != (valuesschema.Spread{}) && p.expresses(w, "spread", w.PodField("spec", spreadKey)) {
			p.setSpread(w)
		}
	}
}

func (p *Pass) setAntiAffinity(w *release.Workload) {
	want := w.Settings.AntiAffinity
	topologyKey := cmp.Or(want.TopologyKey, release.HostnameKey)
	selfTerms := filter(w.AntiAffinity(), release.Term.IsAboutOwner)
	if want.Mode != "" {
		p.replaceTerms(w, selfTerms, want.Mode, topologyKey)
		return
	}
	requires := func(key string) bool {
		return slices.ContainsFunc(w.RequiredAntiAffinity(), func(t release.Term) bool { return t.TopologyKey() == key && t.IsAboutOwner() })
	}
	if w.Rendered.PerNode && w.HoldsNode() && !requires(release.HostnameKey) {
		p.replaceTerms(w, nil, modeRequired, release.HostnameKey)
	}
	switch {
	case want != valuesschema.AntiAffinity{}:
		// Without a mode, the settings tune the preference and leave the chart's guarantees.
		if !requires(topologyKey) {
			p.replaceTerms(w, filter(selfTerms, func(t release.Term) bool { return !t.Required }), modePreferred, topologyKey)
		}
	case takesDefaults(w) && len(w.AntiAffinity()) == 0 && w.PodSpec().Get(spreadKey).Len() == 0 && !p.sharesOneDisk(w):
		p.replaceTerms(w, nil, modePreferred, topologyKey)
	}
}

// sharesOneDisk reports whether a second pod can start only on the first one's node, where the default term would not want it.
// A claim from outside the release counts as such a disk, unless several replicas suggest that it is shared.
func (p *Pass) sharesOneDisk(w *release.Workload) bool {
	return slices.ContainsFunc(p.Claims(w), func(c release.Claim) bool {
		if p.MinReplicas(w) > 1 {
			return c.Known && !c.ManyNodes
		}
		return !c.ManyNodes && p.WaitsForSurge(w)
	})
}

// replaceTerms leaves one term of the mode in place of the old ones, or none for mode none.
func (p *Pass) replaceTerms(w *release.Workload, old []release.Term, mode, topologyKey string) {
	selector := w.SelectorNode()
	if mode == modeRequired || mode == modePreferred && w.Host != nil && w.Host.Vague {
		selector = p.exclusiveSelector(w)
	}
	entry := yamldoc.NewMap().With("labelSelector", selector).With("topologyKey", topologyKey)
	list, message := release.RequiredTerms, "requires pods to differ in "+topologyKey
	if mode == modePreferred {
		weight := *cmp.Or(w.Settings.AntiAffinity.Weight, new(defaultWeight))
		entry = yamldoc.NewMap().With("weight", weight).With("podAffinityTerm", entry)
		list, message = release.PreferredTerms, fmt.Sprintf("prefers pods to differ in %s, with weight %d", topologyKey, weight)
	}
	wanted := mode == modeRequired || mode == modePreferred
	if !wanted {
		message = "no longer keeps the pods apart"
	}
	changed := false
	if i := slices.IndexFunc(old, func(t release.Term) bool { return wanted && withoutRefinements(t).Equal(entry) }); i >= 0 {
		old = slices.Delete(old, i, i+1)
	} else if wanted {
		w.PodSpec().Ensure("affinity", "podAntiAffinity", list).Append(entry)
		changed = true
	}
	for _, term := range old {
		p.stopAvoidingSelf(term)
	}
	if changed || len(old) > 0 {
		p.report(&finding.AntiAffinitySet, w, w.PodField("spec", "affinity"), message)
	}
}

// withoutRefinements returns a term as it was before the later rules of an earlier pass.
func withoutRefinements(t release.Term) *yamldoc.Node {
	entry, revision := t.Entry.Clone(), t.Owner.RevisionLabel()
	release.Requirement{Key: revision, Operator: release.Exists}.RemoveFrom(entry.Get("labelSelector"))
	if slices.Equal(entry.Get("matchLabelKeys").Strings(), []string{revision}) {
		entry.Delete("matchLabelKeys")
	}
	return entry
}

// stopAvoidingSelf removes a term, unless it also guarantees a distance from other workloads.
func (p *Pass) stopAvoidingSelf(t release.Term) {
	if t.Required && p.avoidsOthers(t) {
		p.excluding(t.Owner).AddTo(t.Node.Get("labelSelector"))
		return
	}
	pod := t.Owner.PodSpec()
	pod.Get(t.ListPath()...).DeleteFunc(func(entry *yamldoc.Node) bool { return entry == t.Entry })
	pod.Prune(t.ListPath()...)
}

// freePlacement removes what would leave a DaemonSet's pods pending.
func (p *Pass) freePlacement(w *release.Workload) {
	if terms := filter(w.RequiredAntiAffinity(), release.Term.IsAboutOwner); len(terms) > 0 {
		for _, term := range terms {
			p.stopAvoidingSelf(term)
		}
		p.report(&finding.PlacementRemoved, w, w.PodField("spec", "affinity"), "required anti-affinity to itself")
	}
	if w.PodSpec().Get(spreadKey).DeleteFunc(func(c *yamldoc.Node) bool { return release.Spread{Node: c}.Hard() }) {
		w.PodSpec().Prune(spreadKey)
		p.report(&finding.PlacementRemoved, w, w.PodField("spec", spreadKey), "a hard spread")
	}
}

// setSpread replaces the chart's constraints on the same topology key.
func (p *Pass) setSpread(w *release.Workload) {
	want := w.Settings.Spread
	topologyKey := cmp.Or(want.TopologyKey, release.ZoneKey)
	constraint := yamldoc.NewMap().With("maxSkew", *cmp.Or(want.MaxSkew, new(1))).With("topologyKey", topologyKey).
		With("whenUnsatisfiable", cmp.Or(want.WhenUnsatisfiable, "ScheduleAnyway")).With("labelSelector", p.exclusiveSelector(w))
	others := filter(w.PodSpec().Get(spreadKey).Items(), func(c *yamldoc.Node) bool { return c.Get("topologyKey").Text() != topologyKey })
	if w.PodSpec().Set(spreadKey, append(others, constraint)) {
		p.report(&finding.SpreadSet, w, w.PodField("spec", spreadKey), topologyKey)
	}
}
