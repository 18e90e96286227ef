// Package handover switches the kind of a release's workloads while their Services keep serving.
//
// Helm would delete the old workload as soon as it had created the new one. So the revision that it
// applies is an overlap, which holds both (package overlap, and hold.go). The plugin watches the new pods (watch.go), retires
// old ones that are in their way (decide.go, retire.go), and at last deletes the old workload and rewrites
// the stored revision to what the chart rendered (drive.go). Going back after a failure is a rollback with
// a handover of its own (rollback.go). All state is one annotation (mark.go), so any run can be repeated.
package handover

import (
	"context"
	"io"

	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// Release is a Helm release, with the means to change it.
type Release struct {
	cluster.Reader
	Helm           helmcli.Helm
	Store          *storage.Store
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	display *progress
}

func (r *Release) progress() *progress {
	if r.display == nil {
		r.display = newProgress(r.Stderr)
	}
	return r.display
}

// begin reads the history, and takes over any handover that an earlier run left unfinished.
func (r *Release) begin(ctx context.Context, o options) (history, error) {
	h, err := r.readHistory(ctx)
	if err != nil || o.args.DryRun() {
		return h, err
	}
	unfinished := h.unfinished()
	if len(unfinished) == 0 {
		return h, nil
	}
	if err := r.checkAbandoned(ctx, unfinished); err != nil {
		return nil, err
	}
	m, _ := markOf(unfinished[0])
	r.progress().say("The handover of revision %d was interrupted; taking it over.", m.Revision)
	if err := r.restoreOriginal(ctx, m.Target); err != nil {
		return nil, err
	}
	// Those few seconds, and that write, may have changed it.
	if h, err = r.readHistory(ctx); err != nil || h == nil {
		return nil, err
	}
	return h, r.unlock(ctx, h)
}
