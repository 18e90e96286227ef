package rules

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// findUnchangedPods finds the workloads whose stored pod template differs from the new one only in what
// defaults own. It runs once the chart and the settings have had their say, and before any default.
func findUnchangedPods(c *ruleContext) {
	c.unchanged, c.firstDefault = map[*release.Workload]*yamldoc.Node{}, len(c.findings)
	type identity struct{ object, name, namespace string }
	identify := func(w *release.Workload) identity {
		return identity{w.String(), w.Name(), c.cluster.NamespaceOf(w.Resource())}
	}
	stored := map[identity][]*release.Workload{}
	for _, revision := range c.cluster.Stored {
		for _, w := range revision.Workloads {
			stored[identify(w)] = append(stored[identify(w)], w)
		}
	}
	for _, w := range c.managed {
		for _, running := range stored[identify(w)] {
			if w.Resource().Annotation(release.FilenameAnnotation) != "" { // which only Helm 4 adds
				w.Resource().Node.KeepBlockScalars(running.Resource().Node)
			}
			if running.Kind == w.Kind && differsOnlyInDefaults(c, w, running) {
				c.unchanged[w] = running.Template()
				if value := running.Labels()[release.WorkloadLabel]; value != "" {
					c.release.SetPodLabel(w, release.WorkloadLabel, value)
				}
				break
			}
		}
	}
}

// differsOnlyInDefaults tries on a copy each edit that a default may have made, or that an earlier version
// did not make, and keeps those that the running template has. Where a setting speaks, no default does.
func differsOnlyInDefaults(c *ruleContext, w, running *release.Workload) bool {
	trial := w.Clone()
	if w.AppliedByHelm() {
		trial.ControllerLabel = "" // A default may have come before the Rollout that borrows the template.
	}
	try := func(edit func(*release.Workload), path ...string) {
		edited := trial.Clone()
		if edit(edited); edited.Template().At(path).Equal(running.Template().At(path)) {
			trial = edited
		}
	}
	workloadLabel := running.Labels()[release.WorkloadLabel]
	if workloadLabel != "" {
		trial.Template().Ensure("metadata", "labels").Set(release.WorkloadLabel, workloadLabel)
	}
	if mode := w.Settings.AntiAffinity; mode == (valuesschema.AntiAffinity{}) || mode.Mode == modeKeep {
		try(func(w *release.Workload) {
			selector := w.SelectorNode()
			if w.AmbiguousSelector {
				selector.Ensure("matchLabels").Set(release.WorkloadLabel, workloadLabel)
			}
			w.PodSpec().Ensure("affinity", "podAntiAffinity", release.PreferredTerms).Append(preferredTerm(selector, release.HostnameKey, defaultWeight))
		}, "spec", "affinity", "podAntiAffinity", release.PreferredTerms)
	}
	for i, term := range w.RequiredAntiAffinity() {
		path := slices.Concat([]string{"spec"}, term.ListPath(), []string{item(i)})
		for _, label := range []string{release.Deployment.RevisionLabel, release.StatefulSet.RevisionLabel, w.RevisionLabel()} {
			if isolatesTests(c, w) && term.Node.Get("labelSelector").Exists() {
				try(func(w *release.Workload) { narrow(w.RequiredAntiAffinity()[i], label) }, path...)
			}
		}
		if valuesschema.OnByDefault(w.Settings.UnblockRollouts) {
			try(func(w *release.Workload) { scopeToRevision(w.RequiredAntiAffinity()[i]) }, path...)
		}
	}
	if spreads := len(w.Spreads()); spreads > 0 && w.Settings.Spread != (valuesschema.Spread{}) {
		try(func(w *release.Workload) { w.Spreads()[spreads-1].Delete("matchLabelKeys") }, "spec", spreadKey)
	}
	if w.Converted() {
		try(func(w *release.Workload) { boundTolerations(c, w) }, "spec", "tolerations")
		try(func(w *release.Workload) { excludeVirtualNodes(w) }, "spec", "affinity", "nodeAffinity")
	}
	return withoutEmptyFields(trial.Template().Clone()).Equal(withoutEmptyFields(running.Template().Clone()))
}

// withoutEmptyFields deletes the fields that the API server reads as absent. Other empty maps, such as emptyDir, mean something.
func withoutEmptyFields(node *yamldoc.Node) *yamldoc.Node {
	for _, child := range slices.Concat(node.Fields(), node.Items()) {
		// In these, a null is an empty string.
		isStringMap := slices.Contains([]string{"annotations", "labels", "matchLabels", "nodeSelector", "volumeAttributes"}, child.Key())
		if !isStringMap {
			withoutEmptyFields(child)
		}
		if child.Len() == 0 && (isStringMap || child.Key() == "resources" || child.Type() == yamldoc.List || !child.Exists()) {
			node.Delete(child.Key())
		}
	}
	return node
}

// keepUnchangedPods undoes what defaults have done to those pod templates, and says what has to wait.
func keepUnchangedPods(c *ruleContext) {
	restored := map[string]bool{}
	for _, w := range c.managed {
		if stored := c.unchanged[w]; stored != nil && w.Template().Assign(stored) {
			restored[w.String()] = true
			w.LabelsChanged()
			c.report(finding.DefaultPutOff, w, "", "a default like anti-affinity")
		}
	}
	c.findings = slices.Concat(c.findings[:c.firstDefault], filter(c.findings[c.firstDefault:], func(f finding.Finding) bool {
		return !restored[f.Object] || !slices.Contains(templateDefaults, f.ID) || f.ID == finding.RolloutUnblocked.ID && !strings.Contains(f.Field, "affinity")
	}))
}

// templateDefaults are the changes that a default makes to a pod template.
var templateDefaults = []string{
	finding.AntiAffinitySet.ID, finding.WorkloadLabelled.ID, finding.TermNarrowed.ID, finding.RolloutUnblocked.ID, finding.TolerationsBounded.ID, finding.VirtualNodesAvoided.ID,
}
