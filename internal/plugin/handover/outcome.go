package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// conclude ends a handover that its driver has brought to an outcome: it finishes, stops, or goes back.
func (r *Release) conclude(ctx context.Context, d *driver, o options, outcome error) error {
	if outcome == nil {
		err := d.finish(ctx)
		d.close()
		if err != nil {
			return fmt.Errorf("the new pods are serving, but the handover did not finish; run the same command again: %w", err)
		}
		return nil
	}
	d.close()
	if ctx.Err() != nil {
		return errors.New("interrupted, with the old and new workloads both in place: the same command finishes the handover, and `helm reshape rollback` undoes it")
	}
	h, err := r.readHistory(ctx)
	switch {
	case err != nil:
		return errors.Join(outcome, err)
	case h == nil || h.last().Revision > d.plan.mark.Revision || errors.Is(outcome, errOvertaken) || r.isBeingUninstalled(ctx, d.plan, h):
		return errOvertaken
	case h.last().Revision < d.plan.mark.Revision: // Helm refused before it changed anything.
		return outcome
	case d.plan.mark.goesBack():
		return errors.Join(outcome, r.unlock(ctx, h))
	}
	return r.abort(ctx, d.plan, h, o, outcome)
}

// isBeingUninstalled stops a rollback from reinstalling it. The status alone does not tell: an
// uninstall fails the Helm that is waiting, which then overwrites it.
func (r *Release) isBeingUninstalled(ctx context.Context, pl *plan, h history) bool {
	return strings.HasPrefix(string(h.last().Status), "uninstall") || slices.ContainsFunc(pl.pairs, func(p *pair) bool {
		old, err := r.liveWorkload(ctx, p.Old.Object)
		return old == nil && err == nil || slices.ContainsFunc(p.Services, func(name string) bool {
			_, err := r.Client.CoreV1().Services(p.Old.Namespace()).Get(ctx, name, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})
	})
}

// abort goes back to the origin, and records why.
func (r *Release) abort(ctx context.Context, failed *plan, h history, o options, cause error) error {
	origin := failed.mark.Origin
	summary, _, _ := strings.Cut(cause.Error(), "\n")
	if _, helmFailed := errors.AsType[*helmcli.ExitError](cause); helmFailed && h.last().Status == storage.Failed {
		summary = h.last().Description
	}
	r.progress().say("The handover failed. Going back to revision %d.", origin)
	if err := r.unlock(ctx, h); err != nil {
		return errors.Join(cause, err)
	}
	if err := r.goBack(ctx, h, o); err != nil {
		return fmt.Errorf("%w\nGoing back to revision %d failed too, so both workloads are in place; `helm reshape rollback %s` tries again: %w", cause, origin, r.Name, err)
	}
	// Like any failed revision, it now shows what was tried.
	attempt := h.last().Record
	err := r.rewrite(ctx, attempt.Revision, func(stored *storage.Record) error {
		err := stored.CopyContent(attempt)
		stored.Status, stored.Description = storage.Failed, "Handover failed: "+summary
		stored.Manifest = failed.finalManifest(attempt, r.Namespace)
		return err
	})
	return errors.Join(fmt.Errorf("%w\nThe release is back at revision %d", cause, origin), err)
}
