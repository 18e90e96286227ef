package release

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// podHints are the fields of spec that mark a custom resource as one that an operator makes pods for.
var podHints = []string{"replicas", "instances", "size", "image", "imageName", "template", "podTemplate", "workloadRef", "resources"}

// MayHaveOperatorPods reports whether an operator may make pods, for a custom resource, of which the release shows little or nothing.
func (r *Release) MayHaveOperatorPods() bool {
	r.Parse(func(doc *yamldoc.Document) bool {
		return !slices.Contains(holdsNoReferences, doc.Kind()) && slices.ContainsFunc(podHints, doc.Mentions)
	})
	return slices.ContainsFunc(r.Workloads, func(w *Workload) bool { return !w.AppliedByHelm() }) ||
		slices.ContainsFunc(r.Parsed(), func(o *Object) bool {
			if group := o.Group(); !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") {
				return false
			}
			for node := range o.Spec().Walk() {
				if slices.Contains(podHints, node.Key()) {
					return true
				}
			}
			return false
		})
}
