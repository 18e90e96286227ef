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
	modeKeep      = "keep"
	modePreferred = "preferred"
	defaultWeight = 70
	spreadKey     = "topologySpreadConstraints"
)

// setPlacement applies the antiAffinity and spread settings, and clears the way for a DaemonSet.
func setPlacement(c *ruleContext) {
	c.placedByChart = map[*release.Workload]bool{}
	for _, w := range c.managed {
		c.placedByChart[w] = len(w.AntiAffinity())+len(w.Spreads()) > 0
		if becameDaemonSet(w) {
			removeHardPlacement(c, w)
		}
		if w.Kind.PerNode {
			continue
		}
		if c.supports(w, "antiAffinity", w.PodField("spec", "affinity")) {
			setAntiAffinity(c, w)
		}
		if w.Settings.Spread != (valuesschema.Spread{}) && c.supports(w, "spread", w.PodField("spec", spreadKey)) {
			setSpread(c, w)
		}
	}
}

func setAntiAffinity(c *ruleContext, w *release.Workload) {
	want := w.Settings.AntiAffinity
	topologyKey := cmp.Or(want.TopologyKey, release.HostnameKey)
	selfTerms := filter(w.AntiAffinity(), release.Term.MatchesOwner)
	if want.Mode == modeKeep {
		return
	}
	if want.Mode != "" {
		replaceTerms(c, w, selfTerms, want.Mode, topologyKey)
		return
	}
	requires := func(key string) bool {
		return slices.ContainsFunc(w.RequiredAntiAffinity(), func(t release.Term) bool { return t.TopologyKey() == key && t.MatchesOwner() })
	}
	if w.ChartKind.PerNode && w.NeedsOwnNode() && !requires(release.HostnameKey) {
		replaceTerms(c, w, nil, modeRequired, release.HostnameKey)
	}
	// Without a mode, the settings tune the preference and leave the chart's guarantees.
	if want != (valuesschema.AntiAffinity{}) && !requires(topologyKey) {
		replaceTerms(c, w, filter(selfTerms, func(t release.Term) bool { return !t.Required }), modePreferred, topologyKey)
	}
}

func preferredTerm(selector *yamldoc.Node, topologyKey string, weight int) *yamldoc.Node {
	return yamldoc.NewMap().With("weight", weight).With("podAffinityTerm", yamldoc.NewMap().With("labelSelector", selector).With("topologyKey", topologyKey))
}

// replaceTerms leaves one term of the mode in place of the old ones, or none for mode none.
func replaceTerms(c *ruleContext, w *release.Workload, old []release.Term, mode, topologyKey string) {
	selector := w.SelectorNode()
	if mode == modeRequired || mode == modePreferred && w.AmbiguousSelector {
		selector = exclusiveSelector(c, w)
	}
	entry := yamldoc.NewMap().With("labelSelector", selector).With("topologyKey", topologyKey)
	list, message := release.RequiredTerms, "requires pods to differ in "+topologyKey
	if mode == modePreferred {
		weight := *cmp.Or(w.Settings.AntiAffinity.Weight, new(defaultWeight))
		entry = preferredTerm(selector, topologyKey, weight)
		list, message = release.PreferredTerms, fmt.Sprintf("prefers pods to differ in %s, with weight %d", topologyKey, weight)
	}
	wanted := mode == modeRequired || mode == modePreferred
	if !wanted {
		message = "no longer keeps the pods apart"
	}
	changed := false
	if i := slices.IndexFunc(old, func(t release.Term) bool { return wanted && withoutRevisionLabel(t).Equal(entry) }); i >= 0 {
		old = slices.Delete(old, i, i+1)
	} else if wanted {
		w.PodSpec().Ensure("affinity", "podAntiAffinity", list).Append(entry)
		changed = true
	}
	for _, term := range old {
		removeSelfAntiAffinity(c, term)
	}
	if changed || len(old) > 0 {
		c.report(finding.AntiAffinitySet, w, w.PodField("spec", "affinity"), message)
	}
}

// withoutRevisionLabel returns a term as it was before the later rules of an earlier pass.
func withoutRevisionLabel(t release.Term) *yamldoc.Node {
	entry, revision := t.Entry.Clone(), t.Owner.RevisionLabel()
	release.Requirement{Key: revision, Operator: release.Exists}.RemoveFrom(entry.Get("labelSelector"))
	if slices.Equal(entry.Get("matchLabelKeys").Strings(), []string{revision}) {
		entry.Delete("matchLabelKeys")
	}
	return entry
}

// removeSelfAntiAffinity removes a term, unless it also guarantees a distance from other workloads.
func removeSelfAntiAffinity(c *ruleContext, t release.Term) {
	if t.Required && matchesOtherPods(c, t) {
		excluding(c, t.Owner).AddTo(t.Node.Get("labelSelector"))
		return
	}
	pod := t.Owner.PodSpec()
	pod.Get(t.ListPath()...).DeleteFunc(func(entry *yamldoc.Node) bool { return entry == t.Entry })
	pod.Prune(t.ListPath()...)
}

// removeHardPlacement removes what would leave a DaemonSet's pods pending.
func removeHardPlacement(c *ruleContext, w *release.Workload) {
	if terms := filter(w.RequiredAntiAffinity(), release.Term.MatchesOwner); len(terms) > 0 {
		for _, term := range terms {
			removeSelfAntiAffinity(c, term)
		}
		c.report(finding.PlacementRemoved, w, w.PodField("spec", "affinity"), "required anti-affinity to itself")
	}
	if w.PodSpec().Get(spreadKey).DeleteFunc(func(s *yamldoc.Node) bool { return release.Spread{Node: s}.Hard() }) {
		w.PodSpec().Prune(spreadKey)
		c.report(finding.PlacementRemoved, w, w.PodField("spec", spreadKey), "a hard spread")
	}
}

// setSpread replaces the chart's constraints on the same topology key.
func setSpread(c *ruleContext, w *release.Workload) {
	want := w.Settings.Spread
	topologyKey := cmp.Or(want.TopologyKey, release.ZoneKey)
	constraint := yamldoc.NewMap().With("maxSkew", *cmp.Or(want.MaxSkew, new(1))).With("topologyKey", topologyKey).
		With("whenUnsatisfiable", cmp.Or(want.WhenUnsatisfiable, "ScheduleAnyway")).With("labelSelector", exclusiveSelector(c, w))
	// Counting old pods too would leave the new ones uneven once those have gone.
	if w.Kind.SurgesByDefault && !c.cluster.Before(release.SinceSpreadMatchLabelKeys) && c.release.DeployedBy(w) == nil {
		constraint.Set("matchLabelKeys", []string{w.RevisionLabel()})
	}
	others := filter(w.PodSpec().Get(spreadKey).Items(), func(s *yamldoc.Node) bool { return s.Get("topologyKey").Text() != topologyKey })
	if w.PodSpec().Set(spreadKey, append(others, constraint)) {
		c.report(finding.SpreadSet, w, w.PodField("spec", spreadKey), topologyKey)
	}
}
