package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/util/retry"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// revision is a stored revision.
type revision struct {
	*storage.Record
	namespace string
}

// manifest returns a fresh copy, which the caller may edit.
func (r revision) manifest() *release.Release {
	return release.ReadStored([]byte(r.Manifest), r.namespace)
}

// marked returns the old workloads, if the revision is a handover that has not finished.
func (r revision) marked() []*release.Workload {
	if !mentionsMark(r.Manifest) {
		return nil
	}
	return slices.DeleteFunc(r.manifest().Workloads, func(w *release.Workload) bool {
		m, found := markOf(w)
		return !found || m.Revision != r.Revision
	})
}

// history is the revisions whose objects may be in the cluster: the last one that stood as a whole, then
// the attempts since.
type history []revision

func (h history) origin() revision { return h[0] }
func (h history) last() revision   { return h[len(h)-1] }

// unfinished returns the old workloads of the newest handover that has not finished.
func (h history) unfinished() []*release.Workload {
	for _, r := range slices.Backward(h) {
		if marked := r.marked(); len(marked) > 0 {
			return marked
		}
	}
	return nil
}

// readHistory returns nil for a release that is not installed.
func (r *Release) readHistory(ctx context.Context) (history, error) {
	current, err := r.Store.Current(ctx, r.Name)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	last, err := r.Store.Last(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	first := current.Revision
	if marked := (revision{current, r.Namespace}).marked(); len(marked) > 0 {
		m, _ := markOf(marked[0])
		first = m.Origin
	}
	var h history
	for number := first; number < last.Revision; number++ {
		stored, err := r.Store.Get(ctx, r.Name, number)
		if errors.Is(err, storage.ErrNotFound) { // --history-max has pruned it.
			continue
		}
		if err != nil {
			return nil, err
		}
		h = append(h, revision{stored, r.Namespace})
	}
	return append(h, revision{last, r.Namespace}), nil
}

// errUnchanged is how an edit tells rewrite that there is nothing to write.
var errUnchanged = errors.New("unchanged")

// rewrite edits a stored revision, if that still exists.
func (r *Release) rewrite(ctx context.Context, number int, edit func(*storage.Record) error) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := r.Store.Get(ctx, r.Name, number)
		if err != nil {
			return err
		}
		if err := edit(stored); err != nil {
			return err
		}
		return r.Store.Update(ctx, stored)
	})
	if errors.Is(err, storage.ErrNotFound) || errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// unlock fails the last revision if it is pending, which Helm takes for a lock. Its Helm must have ended.
func (r *Release) unlock(ctx context.Context, h history) error {
	last := h.last()
	if !last.Status.Pending() {
		return nil
	}
	last.Status, last.Description = storage.Failed, "The handover was interrupted"
	return r.Store.Update(ctx, last.Record)
}

// settle leaves no unfinished handover in the history, where a rollback would bring both workloads back.
// Each becomes a copy of its origin, so that a plain `helm rollback` undoes the switch however many runs
// that took.
func (r *Release) settle(ctx context.Context, h history) error {
	for _, attempt := range h[1:] {
		if len(attempt.marked()) == 0 {
			continue
		}
		err := r.rewrite(ctx, attempt.Revision, func(stored *storage.Record) error {
			if len(revision{stored, r.Namespace}.marked()) == 0 {
				return errUnchanged
			}
			stored.Description = fmt.Sprintf("Interrupted handover; the same as revision %d", h.origin().Revision)
			return stored.CopyContent(h.origin().Record)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
