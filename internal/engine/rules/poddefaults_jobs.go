package rules

import (
	"encoding/json"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// fillImmutable gives a Job or a Pod the defaults only when it is created. Each upgrade must then render
// the same pod, whatever has become of the settings, so the object carries a record of them.
func (d *podDefaulter) fillImmutable(w *release.Workload, filled defaultedPod, overrides []override) {
	askedByKind := slices.ContainsFunc(w.Overrides, func(level settings.Level) bool { return level.NamesKind && level.PodDefaults != nil })
	switch running := d.cluster.Running(w, w.Kind); {
	case w.Annotation(release.PodDefaultsAnnotation) != "": // from an earlier pass
	case running != nil:
		d.restoreDefaults(w, running.Annotation(release.PodDefaultsAnnotation), overrides)
		if filled.changed && !filled.template.Get("spec").Equal(w.PodSpec()) {
			d.report(finding.JobLeft, w, "", "it exists, and its pod cannot change")
		}
	case d.input.JobsKnown || askedByKind:
		if d.apply(w, filled); filled.changed {
			record, _ := json.Marshal(filled.added) // Nodes always encode.
			d.recordDefaults(w, string(record))
		}
	case filled.changed:
		d.report(finding.JobLeft, w, "", "it may exist, and then its pod cannot change")
	}
}

func (d *podDefaulter) restoreDefaults(w *release.Workload, record string, overrides []override) {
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
	d.report(finding.PodDefaulted, w, w.PodField(), "the podDefaults that it was created with")
	d.recordDefaults(w, record)
}

func (d *podDefaulter) recordDefaults(w *release.Workload, record string) {
	w.Node.Ensure("metadata", "annotations").Set(release.PodDefaultsAnnotation, record)
	d.report(finding.PodDefaulted, w, "metadata.annotations", "podDefaults, as a record for later upgrades")
}
