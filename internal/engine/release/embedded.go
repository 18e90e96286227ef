package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// This file holds all that differs for a workload inside a custom resource. Its Object is a stand-in:
// a Deployment or the like that is in no document, and whose edits WriteBack copies into the resource.

// Definition says where a workload is defined.
type Definition struct {
	FieldMap
	// CustomResource is nil for a workload that is an object of its own.
	CustomResource *Object
	// Entry is set if the resource holds a list of workloads, each with its own name.
	Entry ListEntry
	// OperatorLabels are those that the operator adds to the pods.
	OperatorLabels map[string]string
	// ControllerLabel replaces the kind's revision label, if set.
	ControllerLabel string
	// RunsOnceReason says what in the resource shows that it must have one pod, as in "has the receiver x".
	RunsOnceReason string
	// AmbiguousSelector is true if the selector may match pods from outside the release.
	AmbiguousSelector bool
	// Shards is how many sets of replicas the operator runs, where 0 means one.
	Shards int
	// KindNeeds says, by a kind's name, what the operator needs before it builds that kind.
	KindNeeds map[string]string
	// ImmutableKind, if set, reads the kind from a resource whose operator cannot change it. It may return nil.
	ImmutableKind func(resource *yamldoc.Node) *Kind
}

// FieldMap relates a workload's fields to those that the user writes.
type FieldMap interface {
	// Locate returns where the user finds a field, and whether it can be set at all.
	Locate(field string) (string, bool)
	// UnsupportedFields lists the fields of a pod template that cannot be set.
	UnsupportedFields(template *yamldoc.Node) []string
	// IsPartial reports whether an operator fills in the rest of a container, or with nil the list of them.
	IsPartial(container *yamldoc.Node) bool
	// KindObstacle says why the resource cannot ask for a kind, or returns "".
	KindObstacle(kind *Kind) string
	// WriteBack copies a stand-in's edits into its resource, and reports whether the default kind had to be written out.
	WriteBack() (kindWrittenOut bool)
}

// BuiltIn is the FieldMap of a workload that is written as Kubernetes defines it.
type BuiltIn struct{}

func (BuiltIn) Locate(field string) (string, bool) {
	return field, !strings.HasPrefix(field, "spec."+InlinePDB)
}
func (BuiltIn) UnsupportedFields(*yamldoc.Node) []string { return nil }
func (BuiltIn) IsPartial(*yamldoc.Node) bool             { return false }
func (BuiltIn) KindObstacle(*Kind) string                { return "" }
func (BuiltIn) WriteBack() bool                          { return false }

var ownObject = Definition{FieldMap: BuiltIn{}}

// ListEntry is a workload that can leave its resource.
type ListEntry interface {
	// RequiredReason says why it must stay, or returns "".
	RequiredReason() string
	// Remove takes it out, and returns the path of the list.
	Remove() string
}

// Fields of spec that only a stand-in can have.
const (
	// InlinePDB holds `enabled` and the limits of the PDB that the operator makes.
	InlinePDB = "budget"
	// InlineAutoscaler holds the resource's own autoscaling.
	InlineAutoscaler = "autoscaler"
)

// Embed lists a stand-in as a workload.
func (r *Release) Embed(standIn *yamldoc.Node, kind *Kind, in Definition) {
	r.addWorkload(&Object{Node: standIn, Source: in.CustomResource.Source, doc: in.CustomResource.doc}, kind, in)
}

// Extract makes an object of the release from a workload that its resource lists. It returns the
// path of that list, or why the workload must stay. Both are "" for any other workload.
func (r *Release) Extract(w *Workload) (list, requiredReason string) {
	entry := w.Entry
	if entry == nil {
		return "", ""
	}
	if reason := entry.RequiredReason(); reason != "" {
		return "", reason
	}
	w.Object, w.Definition = r.Add(w.CustomResource, w.Node), ownObject
	return entry.Remove(), ""
}

// AppliedByHelm reports whether Helm itself creates the workload, under its kind and name.
func (w *Workload) AppliedByHelm() bool { return w.CustomResource == nil }

// Resource returns the object of the release that the workload is, or is inside.
func (w *Workload) Resource() *Object { return cmp.Or(w.CustomResource, w.Object) }

func (w *Workload) Supports(field string) bool {
	_, supported := w.Locate(field)
	return supported
}

// TakesDefaults is false where an operator has defaults of its own, unless the user asked for another kind.
func (w *Workload) TakesDefaults() bool { return w.AppliedByHelm() || w.Converted() }

// Merger returns one that writes values as the workload's schema takes them.
func (w *Workload) Merger() merge.Merger {
	return merge.Merger{Removed: strings.Split(w.Annotation(RemovedContainersAnnotation), ","), QuoteFractions: !w.AppliedByHelm()}
}

// InlinePDB returns the limits of the PDB that an operator makes for the workload, if it has any.
func (w *Workload) InlinePDB() (PDB, bool) {
	pdb := PDB{&Object{Node: yamldoc.NewMap().With("spec", w.Spec().Get(InlinePDB))}}
	field, _ := pdb.Limit()
	return pdb, field != "" && pdb.Spec().Get("enabled").Text() != "false"
}

func (w *Workload) ScaledByOperator() bool { return w.Spec().Get(InlineAutoscaler).Len() > 0 }

// ReplicasKnown is false where an operator chooses the number of pods.
func (w *Workload) ReplicasKnown() bool {
	return w.AppliedByHelm() || w.Spec().Get("replicas").Exists() && !w.ScaledByOperator()
}

// RevisionLabel returns the label that the controller puts on every pod, or "".
func (w *Workload) RevisionLabel() string { return cmp.Or(w.ControllerLabel, w.Kind.RevisionLabel) }

// answersTo reports whether a reference's kind and group would name the workload if it had the kind as.
func (w *Workload) answersTo(kind, group string, as *Kind) bool {
	builtIn := kind == as.Name && (group == "" || slices.Contains(as.Groups, group))
	if w.AppliedByHelm() {
		return builtIn
	}
	return kind == w.Resource().Kind() || builtIn && w.Entry != nil
}

// Subject describes the workload to settings.
func (w *Workload) Subject() *settings.Subject {
	subject := w.Object.Subject()
	switch {
	case w.AppliedByHelm():
		subject.Primary, subject.OverridesOnly = w.ChartKind == Deployment || w.ChartKind == DaemonSet, !w.Kind.Reshapable()
	case w.Entry != nil:
		subject.Kinds = slices.Insert(subject.Kinds, 0, w.Resource().Kind())
	default:
		subject = w.Resource().Subject()
		subject.Kinds = []string{w.Resource().Kind()}
	}
	return subject
}
