package release

import (
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// ReadSome parses the documents that want chooses, and leaves any fault for a later reader.
func ReadSome(manifests []byte, want func(*yamldoc.Document) bool) *Release {
	return (&Release{findings: new(finding.List)}).read([][]byte{manifests}, want)
}
