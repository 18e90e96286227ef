package release

import "github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"

// Edits returns the documents that have been added, edited or removed, in the order of the output.
func (r *Release) Edits() []yamldoc.Edit {
	var edits []yamldoc.Edit
	for _, stream := range r.streams {
		edits = append(edits, stream.Edits()...)
	}
	return edits
}
