package rules

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// podFiller applies podDefaults.
type podFiller struct {
	*ruleContext
	// byKind indexes the objects that pods refer to, once a default needs one.
	byKind map[string]release.Names
	// liveAccounts and storedAccounts are the ServiceAccounts of the cluster and of the running revisions.
	liveAccounts, storedAccounts release.Names
	// autoscalers has those of the release and of the cluster, by their target's name.
	autoscalers map[string][]release.Reference
}

// filling is a pod with its defaults, before it is decided whether it may have them.
type filling struct {
	template *yamldoc.Node
	changed  bool
	// added are the patches that made it, and origins the settings that they came from.
	added   []*yamldoc.Node
	origins []string
	leftOut finding.List
}

// String names the settings, and the fields that they gave.
func (f filling) String() string {
	var fields []string
	for _, patch := range f.added {
		for _, field := range slices.Concat(patch.Get("metadata").Fields(), patch.Get("spec").Fields()) {
			fields = append(fields, field.Key())
		}
	}
	return spelling.List(f.origins) + " (" + strings.Join(slices.Compact(slices.Sorted(slices.Values(fields))), ", ") + ")"
}

// fill gives a pod that has had its overrides the defaults, which are listed weakest first.
func (f *podFiller) fill(w *release.Workload, defaults, overrides []override) {
	filled := f.try(w, defaults, overrides)
	switch {
	case w.HasImmutablePod(), f.input.HooksPersist && (w.Kind == release.Job || w.Kind == release.Pod):
		f.fillImmutable(w, filled, overrides)
	case f.input.HooksUnreachable && w.RunsOnInstallOrUpgrade():
		if filled.changed {
			f.report(finding.HookUnreached, w, w.PodField(), w.Hook, filled)
		}
	default:
		f.apply(w, filled)
	}
}

// runsFromStoredRevision is true of the hooks that an edit after Helm 3's install or upgrade still reaches.
func runsFromStoredRevision(hook *release.Workload) bool {
	return hook.IsTest() || hook.RunsOn("pre-rollback", "post-rollback", "pre-delete", "post-delete")
}

func (f *podFiller) try(w *release.Workload, defaults, overrides []override) (filled filling) {
	if !slices.ContainsFunc(defaults, func(d override) bool { return merge.Unset(w.Template(), d.patch) != nil }) {
		return filled
	}
	trial, merger := w.Clone(), w.Merger()
	trial.Node.Assign(w.Node) // A clone lacks Helm 4's annotation, which in a Pod is part of the template.
	filled.template = trial.Template()
	for _, d := range slices.Backward(defaults) {
		patch := merge.Unset(filled.template, d.patch)
		filled.leftOut.Add(f.spareChart(w, filled.template, patch)...)
		// Asking again drops the maps that are now empty.
		if patch = merge.Unset(filled.template, patch); patch != nil {
			merger.Merge(filled.template, patch, kubeschema.PodTemplate) // It names only containers that are there.
			filled.added, filled.origins = append(filled.added, patch), append(filled.origins, d.origin.String())
		}
	}
	if len(overrides) > 0 { // What they delete stays deleted. Their findings are already reported.
		overridePod(&ruleContext{}, trial, overrides)
	}
	filled.changed = !filled.template.Equal(w.Template())
	return filled
}

func (f *podFiller) apply(w *release.Workload, filled filling) {
	f.findings.Add(filled.leftOut...)
	if filled.changed {
		w.Template().Assign(filled.template)
		w.LabelsChanged()
		f.report(finding.PodDefaulted, w, w.PodField(), filled)
	}
}

// fillImmutable gives a Job or a Pod the defaults only when it is created. Each upgrade must then render
// the same pod, whatever has become of the settings, so the object carries a record of them.
func (f *podFiller) fillImmutable(w *release.Workload, filled filling, overrides []override) {
	askedByKind := slices.ContainsFunc(w.Overrides, func(level settings.Level) bool { return level.NamesKind && level.PodDefaults != nil })
	switch running := f.cluster.Running(w, w.Kind); {
	case w.Annotation(release.PodDefaultsAnnotation) != "": // from an earlier pass
	case running != nil:
		f.restoreDefaults(w, running.Annotation(release.PodDefaultsAnnotation), overrides)
		if filled.changed && !filled.template.Get("spec").Equal(w.PodSpec()) {
			f.report(finding.JobLeft, w, "", "it exists, and its pod cannot change")
		}
	case f.input.JobsKnown || askedByKind:
		if f.apply(w, filled); filled.changed {
			record, _ := json.Marshal(filled.added) // Nodes always encode.
			f.recordDefaults(w, string(record))
		}
	case filled.changed:
		f.report(finding.JobLeft, w, "", "it may exist, and then its pod cannot change")
	}
}

func (f *podFiller) restoreDefaults(w *release.Workload, record string, overrides []override) {
	var added []*yamldoc.Node
	if json.Unmarshal([]byte(record), &added) != nil {
		return // It was created without any.
	}
	merger := w.Merger()
	for _, patch := range added {
		if patch = merge.Unset(w.Template(), patch); patch != nil {
			merger.Merge(w.Template(), patch, kubeschema.PodTemplate)
		}
	}
	overridePod(&ruleContext{}, w, overrides)
	w.LabelsChanged()
	f.report(finding.PodDefaulted, w, w.PodField(), "the podDefaults that it was created with")
	f.recordDefaults(w, record)
}

func (f *podFiller) recordDefaults(w *release.Workload, record string) {
	w.Node.Ensure("metadata", "annotations").Set(release.PodDefaultsAnnotation, record)
	f.report(finding.PodDefaulted, w, "metadata.annotations", "podDefaults, as a record for later upgrades")
}

// find returns the core object of that kind and name beside a workload, hook or not, or nil.
func (f *podFiller) find(kind, name string, w *release.Workload) *release.Object {
	if f.byKind == nil {
		f.byKind = map[string]release.Names{}
	}
	if f.byKind[kind] == nil {
		f.release.Parse(func(doc *yamldoc.Document) bool { return doc.Kind() == kind })
		f.byKind[kind] = release.ByName(filter(f.release.Parsed(), func(o *release.Object) bool { return o.Kind() == kind && o.Group() == "" }))
	}
	return f.byKind[kind].Find(name, w.Namespace())
}
