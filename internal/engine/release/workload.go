package release

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Workload is anything that makes pods.
type Workload struct {
	*Object
	Kind *Kind
	// ChartKind is the kind that the chart gave it.
	ChartKind *Kind
	// Settings is nil unless the kind is reshapable and the workload is no hook.
	Settings *settings.Resolved
	// Overrides are the levels whose pod overrides apply, weakest first.
	Overrides []settings.Level
	Definition

	labels map[string]string
}

// FindWorkloads lists the objects that make pods.
func (r *Release) FindWorkloads() {
	for _, o := range r.Parsed() {
		kind := KindNamed(o.Kind())
		switch {
		case kind == nil || !slices.Contains(kind.Groups, o.Group()):
		case o.Hook != "":
			r.Hooks = append(r.Hooks, &Workload{Object: o, Kind: kind, ChartKind: kind, Definition: ownObject})
		default:
			r.addWorkload(o, kind, ownObject)
		}
	}
	for _, w := range r.Workloads {
		if deployer := r.DeployedBy(w); deployer != nil && deployer.Kind() == "Rollout" {
			w.ControllerLabel = RolloutRevisionLabel
		}
	}
	r.checkSelectorTypes()
}

func (r *Release) addWorkload(o *Object, kind *Kind, in Definition) {
	w := &Workload{Object: o, Kind: kind, ChartKind: kind, Definition: in}
	if before := KindNamed(o.Annotation(ConvertedFromAnnotation)); before != nil && before.Reshapable() {
		w.ChartKind = before
	}
	if r.valid(w) {
		r.Workloads = append(r.Workloads, w)
	}
}

// String returns Kind/name, of the custom resource if it is inside one.
func (w *Workload) String() string { return w.Resource().String() }

// Managed reports whether settings apply to the workload, and do not skip it.
func (w *Workload) Managed() bool { return w.Settings != nil && !w.Settings.Skipped() }

// Allows reports whether `allow` lists a finding: in the workload's settings or, if it has none, at the top level.
func (w *Workload) Allows(id string, layers settings.Layers) bool {
	if w.Settings != nil {
		return w.Settings.Allows(id)
	}
	return layers.Allows(id, w.Source)
}

// Converted reports whether the kind differs from the chart's, through this pass or an earlier one.
func (w *Workload) Converted() bool { return w.Kind != w.ChartKind }

// Template returns the pod's metadata and spec.
func (w *Workload) Template() *yamldoc.Node { return w.Node.Get(w.Kind.TemplatePath...) }

func (w *Workload) PodSpec() *yamldoc.Node { return w.Template().Get("spec") }

// PodField returns the path in the object of a path in the pod.
func (w *Workload) PodField(path ...string) string {
	return yamldoc.JoinPath(slices.Concat(w.Kind.TemplatePath, path)...)
}

// Labels returns the pods' labels, less those that the controller adds.
func (w *Workload) Labels() map[string]string {
	if w.labels == nil {
		w.labels = w.readLabels()
	}
	return w.labels
}

func (w *Workload) labelsNode() *yamldoc.Node { return w.Template().Get("metadata", "labels") }

func (w *Workload) readLabels() map[string]string {
	labels := w.labelsNode().StringMap()
	maps.Copy(labels, w.OperatorLabels)
	return labels
}

// LabelsChanged must follow an edit to the pod template's labels.
func (w *Workload) LabelsChanged() { w.labels = nil }

// SelectorNode returns the workload's selector as a LabelSelector that the caller may edit.
func (w *Workload) SelectorNode() *yamldoc.Node {
	selector := w.Spec().Get("selector")
	switch {
	case !selector.Exists(): // older API versions default it
		return yamldoc.NewMap().With("matchLabels", w.labelsNode())
	case w.Kind.PlainSelector:
		return yamldoc.NewMap().With("matchLabels", selector)
	}
	return selector.Clone()
}

func (w *Workload) Selector() Selector { return LabelSelector(w.SelectorNode()) }

// As returns the workload as a selector would see it if it had another kind or other labels.
func (w *Workload) As(kind *Kind, labels map[string]string) *Workload {
	view := *w
	view.Kind, view.labels = kind, labels
	return &view
}

// label returns the value of a label on the pods. One that only the controller
// knows is given a stand-in that equals no other workload's.
func (w *Workload) label(key string) (string, bool) {
	if w.labels == nil && len(w.OperatorLabels) == 0 { // Most are spared the memory of a map.
		if field := w.labelsNode().Get(key); field != nil {
			return field.Text(), true
		}
	} else if value, ok := w.Labels()[key]; ok {
		return value, true
	}
	if key != w.RevisionLabel() && (key == w.Kind.RevisionLabel || !w.Kind.AddsLabel(key)) || key == "" {
		return "", false
	}
	if w.Kind == Job && strings.HasSuffix(key, "job-name") {
		return w.Name(), true
	}
	return w.standIn(), true
}

// standInPrefix is in no valid label.
const standInPrefix = "\x00"

func (w *Workload) standIn() string {
	return standInPrefix + w.Namespace() + "/" + w.String() + "/" + w.Name()
}

// mayBeOrdinal reports whether one of a StatefulSet's pods has that value for a label that numbers them.
func (w *Workload) mayBeOrdinal(key, value string) bool {
	if !w.Kind.HasOrdinals || key != podNameLabel && key != podIndexLabel {
		return false
	}
	ordinal, named := strings.CutPrefix(value, w.Name()+"-")
	_, err := strconv.Atoi(ordinal)
	return err == nil && named == (key == podNameLabel)
}

// Clone returns a copy to try edits on, which is in no release.
func (w *Workload) Clone() *Workload {
	clone := *w
	clone.Object, clone.labels = w.Detached(), nil
	return &clone
}

// HasImmutablePod reports whether the pod cannot change once the object exists. Helm creates a hook afresh.
func (w *Workload) HasImmutablePod() bool { return w.Hook == "" && (w.Kind == Job || w.Kind == Pod) }
