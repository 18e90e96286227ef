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
func labelDaemonSets(c *ruleContext) {
	for _, w := range c.release.Workloads {
		// A selector cannot change, so even a skipped workload keeps the one that it was given.
		if !w.Kind.PerNode || !w.Supports("spec.selector") || keepLiveSelector(c, w) {
			continue
		}
		if !becameDaemonSet(w) || !valuesschema.OnByDefault(w.Settings.SelectorLabel) {
			continue
		}
		const label = release.KindLabel + ": DaemonSet"
		if w.Spec().Ensure("selector", "matchLabels").Set(release.KindLabel, w.Kind.Name) {
			c.report(finding.SelectorLabelled, w, "spec.selector", "requires "+label)
		}
		if c.release.SetPodLabel(w, release.KindLabel, w.Kind.Name) {
			c.report(finding.SelectorLabelled, w, w.PodField("metadata", "labels"), "has "+label)
		}
	}
}

// keepLiveSelector covers both takeovers: of a chart's own DaemonSet by a converted one, and the reverse.
func keepLiveSelector(c *ruleContext, w *release.Workload) bool {
	running := c.cluster.Running(w, w.Kind)
	if running == nil {
		return false
	}
	live := running.Spec().Get("selector", "matchLabels").StringMap()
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
		c.report(finding.LiveSelectorKept, w, "spec.selector")
	}
	added := false
	for _, key := range slices.Sorted(maps.Keys(live)) {
		added = c.release.SetPodLabel(w, key, live[key]) || added
	}
	if added {
		c.report(finding.LiveSelectorKept, w, w.PodField("metadata", "labels"))
	}
	return true
}
