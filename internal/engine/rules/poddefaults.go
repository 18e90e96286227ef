package rules

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// podDefaulter applies podDefaults.
type podDefaulter struct {
	*ruleContext
	// byKind indexes the objects that pods refer to, once a default needs one.
	byKind map[string]release.Names
	// liveAccounts and storedAccounts are the ServiceAccounts of the cluster and of the running revisions.
	liveAccounts, storedAccounts release.Names
	// autoscalers has those of the release and of the cluster, by their target's name.
	autoscalers map[string][]release.Reference
}

// defaultedPod is a pod with its defaults, before it is decided whether it may have them.
type defaultedPod struct {
	template *yamldoc.Node
	changed  bool
	// added are the patches that made it, and origins the settings that they came from.
	added   []*yamldoc.Node
	origins []string
	leftOut finding.List
}

// String names the settings, and the fields that they gave.
func (p defaultedPod) String() string {
	var fields []string
	for _, patch := range p.added {
		for _, field := range slices.Concat(patch.Get("metadata").Fields(), patch.Get("spec").Fields()) {
			fields = append(fields, field.Key())
		}
	}
	return spelling.List(p.origins) + " (" + strings.Join(slices.Compact(slices.Sorted(slices.Values(fields))), ", ") + ")"
}

// fill gives a pod that has had its overrides the defaults, which are listed weakest first.
func (d *podDefaulter) fill(w *release.Workload, defaults, overrides []override) {
	filled := d.try(w, defaults, overrides)
	switch {
	case w.HasImmutablePod(), d.input.HooksPersist && (w.Kind == release.Job || w.Kind == release.Pod):
		d.fillImmutable(w, filled, overrides)
	case d.input.HooksUnreachable && w.RunsOnInstallOrUpgrade():
		if filled.changed {
			d.report(finding.HookUnreached, w, w.PodField(), w.Hook, filled)
		}
	default:
		d.apply(w, filled)
	}
}

func (d *podDefaulter) try(w *release.Workload, defaults, overrides []override) (filled defaultedPod) {
	if !slices.ContainsFunc(defaults, func(level override) bool { return merge.Unset(w.Template(), level.patch) != nil }) {
		return filled
	}
	trial, merger := w.Clone(), w.Merger()
	trial.Node.Assign(w.Node) // A clone lacks Helm 4's annotation, which in a Pod is part of the template.
	filled.template = trial.Template()
	for _, level := range slices.Backward(defaults) {
		patch := merge.Unset(filled.template, level.patch)
		filled.leftOut.Add(d.dropConflicts(w, filled.template, patch)...)
		// Asking again drops the maps that are now empty.
		if patch = merge.Unset(filled.template, patch); patch != nil {
			merger.Merge(filled.template, patch, kubeschema.PodTemplate) // It names only containers that are there.
			filled.added, filled.origins = append(filled.added, patch), append(filled.origins, level.origin.String())
		}
	}
	if len(overrides) > 0 { // What they delete stays deleted. Their findings are already reported.
		overridePod(&ruleContext{}, trial, overrides)
	}
	filled.changed = !filled.template.Equal(w.Template())
	return filled
}

func (d *podDefaulter) apply(w *release.Workload, filled defaultedPod) {
	d.findings.Add(filled.leftOut...)
	if filled.changed {
		w.Template().Assign(filled.template)
		w.LabelsChanged()
		d.report(finding.PodDefaulted, w, w.PodField(), filled)
	}
}

// find returns the core object of that kind and name beside a workload, hook or not, or nil.
func (d *podDefaulter) find(kind, name string, w *release.Workload) *release.Object {
	if d.byKind == nil {
		d.byKind = map[string]release.Names{}
	}
	if d.byKind[kind] == nil {
		d.release.Parse(func(doc *yamldoc.Document) bool { return doc.Kind() == kind })
		d.byKind[kind] = release.ByName(filter(d.release.Parsed(), func(o *release.Object) bool { return o.Kind() == kind && o.Group() == "" }))
	}
	return d.byKind[kind].Find(name, w.Namespace())
}
