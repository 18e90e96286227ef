package engine

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
)

// AsIs reads a release and resolves its settings, and edits nothing.
func AsIs(manifests [][]byte, options Options) (*rules.Pass, error) {
	pass := read(options, manifests...)
	findWorkloads(pass)
	if len(pass.Faults) == 0 {
		resolve(pass, false)
	}
	return pass, failure(pass)
}

// Compare is RunAll, and also returns the release as it was read.
func Compare(manifests [][]byte, options Options) (before *release.Release, after *rules.Pass, err error) {
	options.onRead = func(r *release.Release) { before = r.Snapshot() }
	after, err = RunAll(manifests, options)
	findWorkloads(&rules.Pass{Release: before, Layers: after.Layers})
	return before, after, err
}
