// Package release indexes a stream of manifests: its objects, the pods that
// they make, and which selectors match which pods.
package release

import (
	"bytes"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Release is the objects that Helm is about to apply. A document is parsed
// only once something asks for its kind.
type Release struct {
	// Workloads are the regular objects that make pods, and Hooks the hooks that do.
	Workloads, Hooks []*Workload

	findings *finding.List
	// namespace is that of the objects which name none, in a stored release.
	namespace   string
	streams     []*yamldoc.Stream
	objects     []*Object
	retiring    []*Object
	pods        podIndex
	claims      Names
	autoscalers map[string][]Reference
	deployers   map[string][]Reference
}

// Copy copies a release that has only been read, to compare with once it is edited.
func (r *Release) Copy() *Release {
	snapshot := &Release{findings: new(finding.List)}
	for _, stream := range r.streams {
		twin := stream.Snapshot()
		snapshot.streams = append(snapshot.streams, twin)
		snapshot.registerAll(twin.Documents)
	}
	return snapshot
}

// Edits returns the documents that have been added, edited or removed, in the order of the output.
func (r *Release) Edits() (edits []yamldoc.Edit) {
	for _, stream := range r.streams {
		edits = append(edits, stream.Edits()...)
	}
	return edits
}

// Bytes returns one of the inputs with its edits.
func (r *Release) Bytes(input int) []byte { return bytes.Join(r.Pieces(input), nil) }

// Pieces is Bytes without the copy, as slices to write in order.
func (r *Release) Pieces(input int) [][]byte { return r.streams[input].Pieces() }

// Fault records that a field of an object is not as Kubernetes needs it.
func (r *Release) Fault(o *Object, field, problem, remedy string) {
	node := o.Node.At(strings.Split(field, "."))
	if o.Name() != "" {
		field = strings.TrimSpace(o.String() + " " + field)
	}
	r.findings.Add(finding.BadInput.Fault(o.placeOf(node), field, problem, remedy))
}

// Parsed returns every object parsed so far, hooks included.
func (r *Release) Parsed() []*Object {
	return slices.DeleteFunc(slices.Clone(r.objects), (*Object).Removed)
}

// Regular is Parsed without the hooks.
func (r *Release) Regular() []*Object {
	return slices.DeleteFunc(r.Parsed(), func(o *Object) bool { return o.Hook != "" })
}

// HasRegularObjects is false for input that is empty, or holds only hooks.
func (r *Release) HasRegularObjects() bool {
	if slices.ContainsFunc(r.objects, func(o *Object) bool { return o.Hook == "" }) {
		return true
	}
	return slices.ContainsFunc(r.streams, func(stream *yamldoc.Stream) bool {
		return slices.ContainsFunc(stream.Documents, func(doc *yamldoc.Document) bool {
			return doc.Root() == nil && doc.Kind() != "" && !doc.Mentions(HookAnnotation)
		})
	})
}

// HidesSecrets reports whether Helm 3 has left Secrets out of the input, as it does under --hide-secret.
func (r *Release) HidesSecrets() bool {
	return slices.ContainsFunc(r.streams, func(stream *yamldoc.Stream) bool {
		return slices.ContainsFunc(stream.Documents, func(doc *yamldoc.Document) bool {
			return doc.Kind() == "" && doc.Mentions("\n# HIDDEN: The Secret output has been suppressed")
		})
	})
}

// Retiring returns the parsed objects that an earlier pass rendered for `handoverFrom`. No rule edits them.
func (r *Release) Retiring() []*Object { return r.retiring }

// Objects returns the regular objects of a kind: hooks are left out, since Helm 3 hides them.
func (r *Release) Objects(group, kind string) []*Object {
	r.Parse(func(doc *yamldoc.Document) bool { return doc.Kind() == kind })
	var found []*Object
	for _, o := range r.objects {
		if !o.removed && o.Hook == "" && o.Kind() == kind && o.Group() == group {
			found = append(found, o)
		}
	}
	return found
}

// Add puts a new object into the release, beside another and from the same template.
func (r *Release) Add(beside *Object, value *yamldoc.Node) *Object {
	added := &Object{Node: beside.doc.InsertBefore(value), Source: beside.Source, doc: beside.doc, added: true}
	if beside.Annotation(FilenameAnnotation) != "" {
		added.Node.Ensure("metadata", "annotations").Set(FilenameAnnotation, beside.Source)
	}
	r.register(added)
	return added
}

// NewObject starts an object that belongs with another: in its namespace, and with its labels.
func NewObject(apiVersion, kind, name string, like *Object) *yamldoc.Node {
	metadata := yamldoc.NewMap().With("name", name)
	for _, key := range []string{"namespace", "labels"} {
		if value := like.Node.Get("metadata", key); value.Len() > 0 || value.Text() != "" {
			metadata.Set(key, value)
		}
	}
	return yamldoc.NewMap().With("apiVersion", apiVersion).With("kind", kind).With("metadata", metadata)
}

// Remove takes an object out of the release.
func (r *Release) Remove(o *Object) {
	o.removed = true
	if o.list != nil {
		o.list.DeleteFunc(func(item *yamldoc.Node) bool { return item == o.Node })
	} else if !o.doc.Withdraw(o.Node) {
		o.doc.Remove()
	}
}

// CarrierAPIVersion marks the document in which the subchart renders its settings.
const CarrierAPIVersion = "helm-reshape/v1"

// TakeCarriers removes the documents that the subchart rendered, and returns what they hold.
func (r *Release) TakeCarriers() []settings.Carrier {
	var carriers []settings.Carrier
	for _, o := range r.objects {
		if o.APIVersion() == CarrierAPIVersion {
			carriers = append(carriers, settings.Carrier{Source: o.Source, Values: o.Node.Get("values").Text()})
			r.Remove(o)
		} else if o.Group() == "helm-reshape" {
			r.Fault(o, "apiVersion", "is from a newer reshape subchart", "update helm-reshape")
		}
	}
	return carriers
}
