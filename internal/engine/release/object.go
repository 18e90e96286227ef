package release

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Names that helm-reshape writes into clusters. They must never change.
const (
	// ConvertedFromAnnotation holds the kind that the chart rendered.
	ConvertedFromAnnotation = "helm-reshape/converted-from"
	// RetiringAnnotation marks what is rendered only for the length of a handover.
	RetiringAnnotation = "helm-reshape/retiring"
	// RemovedContainersAnnotation lists the containers that an override deleted.
	RemovedContainersAnnotation = "helm-reshape/removed-containers"
	// PodDefaultsAnnotation holds what podDefaults gave a Job or a Pod when it was created, as a JSON list of patches.
	PodDefaultsAnnotation = "helm-reshape/pod-defaults"
	// KindLabel is in the selector and on the pods of a converted DaemonSet.
	KindLabel = "helm-reshape/kind"
	// WorkloadLabel is on pods that their workload's selector cannot tell from others.
	WorkloadLabel = "helm-reshape/workload"
)

// Annotations that Helm reads or writes.
const (
	HookAnnotation     = "helm.sh/hook"
	FilenameAnnotation = "postrenderer.helm.sh/postrender-filename"
)

// MentionsFilename reports whether manifests have the annotation that Helm 4 puts on every object.
func MentionsFilename(manifests []byte) bool {
	// The search stops at each first byte, and a slash is rare.
	return bytes.Contains(manifests, []byte(FilenameAnnotation[strings.Index(FilenameAnnotation, "/"):]))
}

// Object is one Kubernetes object of the release.
type Object struct {
	Node *yamldoc.Node
	// Source is the template that rendered it, where Helm says.
	Source string
	// Hook lists the hook's events, and is empty for a regular object.
	Hook string

	doc            *yamldoc.Document
	list           *yamldoc.Node // the items that hold it, if it is in a List
	namespace      string        // where it goes if it names none, if that is known
	implied        typeMeta      // what an item of a typed list leaves out
	added, removed bool
}

type typeMeta struct{ apiVersion, kind string }

func (o *Object) Kind() string { return cmp.Or(o.Node.Get("kind").Text(), o.implied.kind) }

func (o *Object) APIVersion() string {
	return cmp.Or(o.Node.Get("apiVersion").Text(), o.implied.apiVersion)
}

// Group returns the object's API group, which is "" for the core one.
func (o *Object) Group() string {
	group, _ := SplitAPIVersion(o.APIVersion())
	return group
}

// SplitAPIVersion parts "apps/v1" or "v1" into group and version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

func (o *Object) Name() string { return o.Node.Get("metadata", "name").Text() }

// Namespace returns the object's namespace, or "" if Helm is left to supply it.
func (o *Object) Namespace() string {
	return cmp.Or(o.Node.Get("metadata", "namespace").Text(), o.namespace)
}

// Annotation returns one of the object's annotations, or "".
func (o *Object) Annotation(key string) string {
	return o.Node.Get("metadata", "annotations", key).Text()
}

func (o *Object) Spec() *yamldoc.Node { return o.Node.Get("spec") }

func (o *Object) String() string { return o.Kind() + "/" + o.Name() }

// Detached returns a copy of the object as Helm stores it, which is in no release.
func (o *Object) Detached() *Object {
	node := o.Node.Clone().With("apiVersion", o.APIVersion()).With("kind", o.Kind())
	if node.Get("metadata", "annotations").Delete(FilenameAnnotation) {
		node.Prune("metadata", "annotations")
	}
	return &Object{Node: node, namespace: o.namespace}
}

// Added reports whether a rule made the object.
func (o *Object) Added() bool { return o.added }

func (o *Object) Removed() bool { return o.removed }

// SameNamespace reports whether two namespaces may be the same. An absent one matches any.
func SameNamespace(a, b string) bool { return a == b || a == "" || b == "" }

// Subject describes the object to settings.
func (o *Object) Subject() *settings.Subject {
	subject := &settings.Subject{Name: o.Name(), Namespace: o.Namespace(), Metadata: o.Node.Get("metadata"), Source: o.Source}
	subject.Group, subject.Version = SplitAPIVersion(o.APIVersion())
	if before := o.Annotation(ConvertedFromAnnotation); before != "" {
		subject.Kinds = []string{before}
	}
	subject.Kinds = append(subject.Kinds, o.Kind())
	return subject
}

// placeOf says where in the input a node of the object stands.
func (o *Object) placeOf(node *yamldoc.Node) string {
	return inputPlace(cmp.Or(node.Line(), o.Node.Line()), o.Source)
}

func inputPlace(line int, source string) string {
	switch {
	case line == 0:
		return cmp.Or(source, "input")
	case source == "":
		return fmt.Sprintf("input line %d", line)
	}
	return fmt.Sprintf("input line %d (%s)", line, source)
}
