package handover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// ErrUnfinished says that the release is still locked, with both workloads in place.
var ErrUnfinished = errors.New("the handover is unfinished")

// handOver makes one attempt, which due foresees. Helm's post-renderer calls render for the plan and the
// manifests to apply, and then takes the lock.
func (r *Release) handOver(ctx context.Context, due *plan, o options, args helmcli.Args, stdout io.Writer, render func([]byte) (*plan, []byte, error)) error {
	if err := errors.Join(r.resetBaseline(ctx, due), r.freeReplicas(ctx, due)); err != nil {
		return err
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var unlock func() error
	drivers := make(chan *driver, 1)
	helm := r.startHelm(ctx, args, func(manifests []byte) ([]byte, error) {
		p, manifests, err := render(manifests)
		if err != nil {
			return nil, err
		}
		d, err := r.newDriver(watching, p, o)
		if err != nil {
			return nil, err
		}
		if unlock, err = r.takeLock(ctx, p); err != nil {
			return nil, err
		}
		drivers <- d
		return manifests, nil
	})
	go func() {
		<-helm.done // Helm's end follows that of its post-renderer.
		close(drivers)
	}()
	d := <-drivers
	if d == nil {
		return helm.err
	}

	outcome := d.drive(ctx, helm)
	if errors.Is(r.lock.renew(ctx), errOvertaken) {
		return errOvertaken
	}
	if outcome == nil {
		if outcome = d.finish(ctx); outcome == nil {
			_, _ = helm.stdout.WriteTo(stdout) // As for Helm, a closed pipe does not undo an upgrade.
			return nil
		}
		return fmt.Errorf("the new pods are serving, but %w; run the same command again: %w", ErrUnfinished, outcome)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted, so %w: the same command finishes the handover, and `helm reshape rollback` undoes it", ErrUnfinished)
	}
	stopWatching()
	return r.abort(ctx, d.plan, o, outcome, unlock)
}

// abort undoes a failed attempt, and records why it failed.
func (r *Release) abort(ctx context.Context, p *plan, o options, cause error, unlock func() error) error {
	h, err := r.rereadHistory(ctx)
	if err != nil {
		return errors.Join(cause, err)
	}
	attempt, found := h.find(p.mark.Revision)
	if !found || len(p.pairs) > 0 && !attempt.temporary() { // Helm refused, or another command took the number first.
		if err := unlock(); err != nil {
			return errors.Join(cause, err)
		}
		return cause
	}
	if errors.Is(cause, errOvertaken) { // Someone deleted or replaced a workload, and going back would undo that.
		return cause
	}
	if p.mark.goesBack() || len(p.pairs) == 0 {
		return fmt.Errorf("%w\nSo %w; `helm reshape rollback %s` goes back to revision %d", cause, ErrUnfinished, r.Name, p.mark.Origin)
	}

	summary, _, _ := strings.Cut(cause.Error(), "\n")
	if _, helmFailed := errors.AsType[*helmcli.ExitError](cause); helmFailed && attempt.Status == storage.Failed {
		summary = attempt.Description
	}
	r.progress.say("The handover failed. Going back to revision %d.", p.mark.Origin)
	// Like any failed revision, it now shows what was tried.
	err = r.Store.Update(ctx, p.finalRecord(attempt, attempt.Revision, storage.Failed, "Handover failed: "+summary).Over(attempt.Record))
	if err == nil {
		err = r.goBack(ctx, h, o)
	}
	if err != nil {
		return fmt.Errorf("%w\nGoing back to revision %d failed too: %w", cause, p.mark.Origin, err)
	}
	return fmt.Errorf("%w\nThe release is back at revision %d", cause, p.mark.Origin)
}
