package rules

import (
	"iter"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// exclusiveSelector returns a selector for the workload's pods and no others.
// It labels the pods only if it must, since that restarts them.
func exclusiveSelector(c *ruleContext, w *release.Workload, also ...release.Requirement) *yamldoc.Node {
	selector := w.SelectorNode()
	for _, requirement := range also {
		requirement.AddTo(selector)
	}
	if needsWorkloadLabel(c, w, release.LabelSelector(selector)) {
		selector.Ensure("matchLabels").Set(release.WorkloadLabel, labelPods(c, w))
	}
	return selector
}

func needsWorkloadLabel(c *ruleContext, w *release.Workload, selector release.Selector) bool {
	return (w.AmbiguousSelector || selectsOthers(c, selector.In(w.Namespace()), w)) && w.Supports(w.PodField("metadata", "labels"))
}

func selectsOthers(c *ruleContext, scope release.Scope, w *release.Workload) bool {
	return firstBut(w, c.release.Select(scope)) != nil
}

// firstBut returns the first of the workloads that is not w, or nil.
func firstBut(w *release.Workload, workloads iter.Seq[*release.Workload]) *release.Workload {
	for other := range workloads {
		if other != w {
			return other
		}
	}
	return nil
}

// matchesOtherPods reports whether a term is about any pods but its owner's, in the release or outside it.
func matchesOtherPods(c *ruleContext, t release.Term) bool {
	return selectsOthers(c, t.Scope(), t.Owner) || c.release.ExternalLabels(t.Scope()) != nil
}

// excluding returns a requirement that the workload's pods fail and all others meet.
func excluding(c *ruleContext, w *release.Workload) release.Requirement {
	return release.Requirement{Key: release.WorkloadLabel, Operator: release.NotIn, Values: []string{labelPods(c, w)}}
}

// labelPods gives the pods the workload label, and returns its value.
func labelPods(c *ruleContext, w *release.Workload) string {
	value := workloadLabelValue(w)
	if c.release.SetPodLabel(w, release.WorkloadLabel, value) {
		c.report(finding.WorkloadLabelled, w, w.PodField("metadata", "labels"))
	}
	return value
}

func workloadLabelValue(w *release.Workload) string { return release.ShortName(w.Name(), "") }
