package release

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Snapshot is the objects of a cluster that decide where pods go and whether they may be evicted.
type Snapshot struct {
	Objects []*Object
	// Unread names the resources, such as "nodes", that the user may not list in the whole cluster.
	Unread []string
	// Namespace and Release limit whose pods are judged, if they are set. The others still take up room.
	Namespace, Release string
	// IsApplied is true if the manifests that are checked already run.
	IsApplied bool
}

// The annotations by which Helm marks a release's objects.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// ReleaseOf returns the Helm release that a live object belongs to, or "".
func ReleaseOf(o *Object) (name, namespace string) {
	if o == nil {
		return "", ""
	}
	return o.Annotation(ReleaseNameAnnotation), o.Annotation(ReleaseNamespaceAnnotation)
}

// BelongsTo reports whether a live object, which may be nil, is that Helm release's.
func (o *Object) BelongsTo(release, namespace string) bool {
	ownRelease, ownNamespace := ReleaseOf(o)
	return ownRelease != "" && ownRelease == release && ownNamespace == namespace
}

// IsOfRelease is BelongsTo for the snapshot's release.
func (s *Snapshot) IsOfRelease(o *Object) bool { return o.BelongsTo(s.Release, s.Namespace) }

// HasCondition reports whether a live object's status has that condition.
func HasCondition(live *yamldoc.Node, condition, status string) bool {
	return slices.ContainsFunc(live.Get("status", "conditions").Items(), func(c *yamldoc.Node) bool {
		return c.Get("type").Text() == condition && c.Get("status").Text() == status
	})
}
