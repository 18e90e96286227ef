package rules

import (
	"maps"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// labelDaemonSets keeps a converted DaemonSet from adopting test pods, unless
// one in the cluster has already fixed the selector.
func labelDaemonSets(p *Pass) {
	for _, w := range p.editable {
		if !w.Kind.PerNode || w.Host != nil || p.keepLiveSelector(w) {
			continue
		}
		if !w.Converted() || !valuesschema.OnByDefault(w.Settings.SelectorLabel) {
			continue
		}
		const label = release.KindLabel + ": DaemonSet"
		if w.Spec().Ensure("selector", "matchLabels").Set(release.KindLabel, w.Kind.Name) {
			p.report(&finding.SelectorLabelled, w, "spec.selector", "requires "+label)
		}
		if p.SetPodLabel(w, release.KindLabel, w.Kind.Name) {
			p.report(&finding.SelectorLabelled, w, w.PodField("metadata", "labels"), "has "+label)
		}
	}
}

// keepLiveSelector covers both takeovers: of a chart's own DaemonSet by a converted one, and the reverse.
func (p *Pass) keepLiveSelector(w *release.Workload) bool {
	if p.Live == nil {
		return false
	}
	live := p.Live(w.Namespace(), w.Name())
	if len(live) == 0 || !w.Converted() && live[release.KindLabel] == "" {
		return false
	}
	for key, value := range live {
		// Changing a label could take the pods out of their Services; Kubernetes' refusal is the lesser harm.
		if have, ok := w.Labels()[key]; ok && have != value {
			return false
		}
	}
	if w.Spec().Ensure("selector").Set("matchLabels", live) {
		p.report(&finding.LiveSelectorKept, w, "spec.selector")
	}
	added := false
	for _, key := range slices.Sorted(maps.Keys(live)) {
		added = p.SetPodLabel(w, key, live[key]) || added
	}
	if added {
		p.report(&finding.LiveSelectorKept, w, w.PodField("metadata", "labels"))
	}
	return true
}
