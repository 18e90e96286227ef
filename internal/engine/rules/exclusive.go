package rules

import (
	"fmt"
	"hash/crc32"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// exclusiveSelector returns a selector for the workload's pods and no others.
// It labels the pods only if it must, since that restarts them.
func (p *Pass) exclusiveSelector(w *release.Workload, also ...release.Requirement) *yamldoc.Node {
	selector := w.SelectorNode()
	for _, requirement := range also {
		requirement.AddTo(selector)
	}
	if w.Host != nil && w.Host.Vague || p.selectsOthers(release.LabelSelector(selector).In(w.Namespace()), w) {
		if _, held := w.Locate(w.PodField("metadata", "labels")); held {
			selector.Ensure("matchLabels").Set(release.WorkloadLabel, p.labelPods(w))
		}
	}
	return selector
}

func (p *Pass) selectsOthers(scope release.Scope, w *release.Workload) bool {
	for other := range p.Select(scope) {
		if other != w {
			return true
		}
	}
	return false
}

// avoidsOthers reports whether a term is about any pods but its owner's, in the release or outside it.
func (p *Pass) avoidsOthers(t release.Term) bool {
	return p.selectsOthers(t.Scope(), t.Owner) || p.Outsiders(t.Scope()) != nil
}

// excluding returns a requirement that the workload's pods fail and all others meet.
func (p *Pass) excluding(w *release.Workload) release.Requirement {
	return release.Requirement{Key: release.WorkloadLabel, Operator: release.NotIn, Values: []string{p.labelPods(w)}}
}

// labelPods gives the pods the workload label, and returns its value.
func (p *Pass) labelPods(w *release.Workload) string {
	value := shortName(w.Name(), "")
	if p.SetPodLabel(w, release.WorkloadLabel, value) {
		p.report(&finding.WorkloadLabelled, w, w.PodField("metadata", "labels"))
	}
	return value
}

// maxShortName bounds label values and the names of Services.
const maxShortName = 63

// shortName joins a name and a suffix within maxShortName, and keeps long names distinct.
func shortName(name, suffix string) string {
	if len(name)+len(suffix) <= maxShortName {
		return name + suffix
	}
	tail := fmt.Sprintf("%08x%s", crc32.ChecksumIEEE([]byte(name)), suffix)
	return name[:maxShortName-len(tail)] + tail
}
