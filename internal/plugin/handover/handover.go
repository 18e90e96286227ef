// Package handover switches the kind of a release's workloads while their Services keep serving.
//
// Helm would delete the old workload as soon as it had created the new one. So the revision that it applies
// is an overlap, which holds both (plan.go, hold.go). The plugin watches the new pods (watch.go), retires old
// ones that are in their way (decide.go, retire.go), deletes the old workload, and rewrites the revision to
// what the chart rendered (drive.go, finish.go). A rollback, and going back after a failure, are handovers too
// (rollback.go).
//
// One record holds the state: the lock, a revision above Helm's own (lock.go). It is the first write and is
// deleted last, so a release is in one of three states, and a killed command leaves the second or the third.
//
//	settled   There is no lock, and every revision is one that Helm alone could have written.
//	locked    The last revision is a pending lock.
//	resuming  The last revision is a lock with the status deployed, so that Helm can start the next attempt.
//
// The lock lists every object that may be in the cluster, with every field that the handover changes. Helm
// starts from the last revision, so whatever command comes next removes what it does not want.
package handover

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// Release is a Helm release, with the means for one command to change it.
type Release struct {
	cluster.Reader
	Helm           helmcli.Helm
	Store          *storage.Store
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// BeforeRollback prepares the cluster for a revision's manifest.
	BeforeRollback func(context.Context, *storage.Record) error

	progress *progress
	lock     *lock
	// committed says that a handover has added a revision, with Helm's limit on history lifted.
	committed bool
	// newest is the last revision when the history was last read.
	newest *storage.Record
}

// command calls run with the release's history, once no other command is at work on it. run's context ends
// if it loses the lock.
func (r *Release) command(ctx context.Context, o options, run func(context.Context, history) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.progress, r.lock = newProgress(r.Stderr), &lock{store: r.Store, holder: rand.Text(), lost: cancel}
	h, err := r.begin(ctx, o)
	if err != nil {
		return err
	}
	go r.lock.keepRenewing(ctx)
	err = run(ctx, h)
	cleanupErr := r.lock.release(ctx)
	if cleanupErr == nil && r.committed && ctx.Err() == nil {
		cleanupErr = r.prune(ctx, o.historyMax)
	}
	if cleanupErr != nil {
		return errors.Join(err, cleanupErr)
	}
	return err
}

// begin returns the history, less what an earlier handover left there when plain Helm ended it.
func (r *Release) begin(ctx context.Context, o options) (history, error) {
	h, err := r.readHistory(ctx)
	if err != nil || h == nil || o.args.DryRun() {
		return h, err
	}
	if err := r.migrate(ctx, h); err != nil {
		return nil, err
	}
	if m, unfinished := h.unfinished(); unfinished {
		if err := r.lock.awaitAbandoned(ctx, h.last()); err != nil {
			return nil, err
		}
		r.progress.say("The handover from revision %d was interrupted; taking it over.", m.Origin)
		return h, nil
	}
	return r.clean(ctx, h)
}

// runHelm runs Helm on the user's terminal, with no handover.
func (r *Release) runHelm(ctx context.Context, args helmcli.Args, postRender helmcli.PostRender) error {
	return r.Helm.Run(ctx, helmcli.Call{Args: r.pastGuard(ctx, args), PostRender: postRender, Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr})
}

// pastGuard gives the revision that an upgrade is about to store its own number, which the guard asks for.
func (r *Release) pastGuard(ctx context.Context, args helmcli.Args) helmcli.Args {
	if args.Command != "upgrade" || args.DryRun() || r.newest == nil || !r.newest.Guarded() || !r.Helm.KeepsLabels(ctx) {
		return args
	}
	return args.With("labels", fmt.Sprint(storage.GuardLabel, "=", r.newest.Revision+1))
}
