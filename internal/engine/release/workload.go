package release

import (
	"cmp"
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
	// Rendered is the kind that the chart gave it.
	Rendered *Kind
	// Settings is nil unless the kind is reshapable and the workload is no hook.
	Settings *settings.Resolved
	// Overrides are the levels whose pod overrides apply, weakest first.
	Overrides []settings.Level
	// Host is set for a workload that an operator builds. Object is then a stand-in.
	Host *Host

	labels map[string]string
}

// Host is the custom resource behind a workload.
type Host struct {
	*Object
	// PodLabels are those that the operator adds.
	PodLabels map[string]string
	// RevisionLabel replaces the kind's, if set.
	RevisionLabel string
	// Vague is true if the workload's selector may match the pods of the host's siblings.
	Vague bool
	// Lists is true if the host holds a list of workloads, each with its own name.
	Lists bool
	Fields
}

// Fields of a stand-in's spec that only a host can have.
const (
	// HostBudget holds `enabled` and the limits of the host's own disruption budget.
	HostBudget = "budget"
	// HostAutoscaler holds the host's own autoscaling.
	HostAutoscaler = "autoscaler"
)

// Fields relates a stand-in's fields to those of its host.
type Fields interface {
	// Locate returns the host's field for one of the stand-in's, if it has any.
	Locate(field string) (string, bool)
	// Unheld lists the fields of a pod template that the host has no place for.
	Unheld(template *yamldoc.Node) []string
	// Builds reports whether the operator, rather than the resource, defines a container.
	Builds(container string) bool
	// Obstacle says why the host cannot take a kind, or returns "".
	Obstacle(kind *Kind) string
	// WriteBack copies the stand-in's edits into the host, and reports whether its default kind had to be written out.
	WriteBack() (kindWrittenOut bool)
}

// FindWorkloads lists the objects that make pods.
func (r *Release) FindWorkloads() {
	for _, o := range r.Parsed() {
		kind := KindNamed(o.Kind())
		switch {
		case kind == nil || !slices.Contains(kind.Groups, o.Group()):
		case o.Hook != "":
			r.Hooks = append(r.Hooks, &Workload{Object: o, Kind: kind, Rendered: kind})
		default:
			r.AddWorkload(o, kind, nil)
		}
	}
	r.checkSelectorShapes()
}

// AddWorkload lists an object, or a stand-in for a host, as a workload.
func (r *Release) AddWorkload(o *Object, kind *Kind, host *Host) {
	w := &Workload{Object: o, Kind: kind, Rendered: kind, Host: host}
	if before := KindNamed(o.Annotation(ConvertedFromAnnotation)); before != nil && before.Reshapable() {
		w.Rendered = before
	}
	if r.wellFormed(w) {
		r.Workloads = append(r.Workloads, w)
	}
}

// StandIn returns an object that is in no document, for a workload inside the host.
func StandIn(host *Object, value *yamldoc.Node) *Object {
	return &Object{Node: value, Source: host.Source, doc: host.doc}
}

// Anchor returns the object of the release that the workload is, or is inside.
func (w *Workload) Anchor() *Object {
	if w.Host != nil {
		return w.Host.Object
	}
	return w.Object
}

// String returns Kind/name, of the host if there is one.
func (w *Workload) String() string { return w.Anchor().String() }

// Locate returns where the user finds one of the workload's fields, and whether it can be set at all.
func (w *Workload) Locate(field string) (string, bool) {
	if w.Host != nil {
		return w.Host.Locate(field)
	}
	return field, true
}

// Subject describes the workload to settings.
func (w *Workload) Subject() *settings.Subject {
	subject := w.Object.Subject()
	switch {
	case w.Host == nil:
		subject.Primary, subject.OnlyPod = w.Rendered == Deployment || w.Rendered == DaemonSet, !w.Kind.Reshapable()
	case w.Host.Lists:
		subject.Kinds = slices.Insert(subject.Kinds, 0, w.Host.Kind())
	default:
		subject = w.Host.Subject()
		subject.Kinds = []string{w.Host.Kind()}
	}
	return subject
}

// Converted reports whether the kind differs from the chart's, through this pass or an earlier one.
func (w *Workload) Converted() bool { return w.Kind != w.Rendered }

// Template returns the pod's metadata and spec.
func (w *Workload) Template() *yamldoc.Node { return w.Node.Get(w.Kind.TemplatePath...) }

// PodSpec returns the pod's spec.
func (w *Workload) PodSpec() *yamldoc.Node { return w.Template().Get("spec") }

// PodField returns the path in the object of a path in the pod.
func (w *Workload) PodField(path ...string) string {
	return yamldoc.JoinPath(slices.Concat(w.Kind.TemplatePath, path)...)
}

// RevisionLabel returns the label that the controller puts on every pod, or "".
func (w *Workload) RevisionLabel() string {
	if w.Host != nil {
		return cmp.Or(w.Host.RevisionLabel, w.Kind.RevisionLabel)
	}
	return w.Kind.RevisionLabel
}

// Labels returns the pods' labels, less those that the controller adds.
func (w *Workload) Labels() map[string]string {
	if w.labels == nil {
		w.labels = w.Template().Get("metadata", "labels").StringMap()
		if w.Host != nil {
			maps.Copy(w.labels, w.Host.PodLabels)
		}
	}
	return w.labels
}

// LabelsChanged must follow an edit to the pod template's labels.
func (w *Workload) LabelsChanged() { w.labels = nil }

// SelectorNode returns the workload's selector as a LabelSelector that the caller may edit.
func (w *Workload) SelectorNode() *yamldoc.Node {
	selector := w.Spec().Get("selector")
	switch {
	case !selector.Exists(): // older API versions default it
		return yamldoc.NewMap().With("matchLabels", w.Template().Get("metadata", "labels"))
	case w.Kind.PlainSelector:
		return yamldoc.NewMap().With("matchLabels", selector)
	}
	return selector.Clone()
}

// Selector returns the workload's own selector.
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
	if value, ok := w.Labels()[key]; ok {
		return value, true
	}
	if key != w.RevisionLabel() && (key == w.Kind.RevisionLabel || !w.Kind.AddsLabel(key)) || key == "" {
		return "", false
	}
	if w.Kind == Job && strings.HasSuffix(key, "job-name") {
		return w.Name(), true
	}
	return "\x00" + w.Namespace() + "/" + w.String() + "/" + w.Name(), true
}

// mayBeOrdinal reports whether one of a StatefulSet's pods has that value for a label that numbers them.
func (w *Workload) mayBeOrdinal(key, value string) bool {
	if !w.Kind.NamesPods || key != podNameLabel && key != podIndexLabel {
		return false
	}
	ordinal, named := strings.CutPrefix(value, w.Name()+"-")
	_, err := strconv.Atoi(ordinal)
	return err == nil && named == (key == podNameLabel)
}
