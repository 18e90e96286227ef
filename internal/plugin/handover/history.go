package handover

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	_, objects := cutLockHeader(r.Manifest)
	return release.ReadStored([]byte(objects), r.namespace)
}

// marked returns the workloads that a handover marked as old.
func (r revision) marked() []*release.Workload {
	if !strings.Contains(r.Manifest, markAnnotation) { // This spares the parsing of nearly every manifest.
		return nil
	}
	return slices.DeleteFunc(r.manifest().Workloads, func(w *release.Workload) bool {
		_, found := markOf(w.Object)
		return !found
	})
}

// mark returns the attempt that the revision is the lock or the overlap of.
func (r revision) mark() (newest mark, found bool) {
	if header, _ := cutLockHeader(r.Manifest); header != "" {
		m, _ := markOf(release.ReadStored([]byte(header), r.namespace).Regular()[0])
		return m, r.Revision == m.Lock || r.Revision == m.Revision // A refused `helm rollback` stores a copy.
	}
	for _, w := range r.marked() {
		if m, _ := markOf(w.Object); m.Revision > newest.Revision {
			newest, found = m, true
		}
	}
	return newest, found
}

func (r revision) isLock() bool {
	m, _ := r.mark()
	return m.Lock == r.Revision && strings.HasPrefix(r.Manifest, lockComment)
}

// temporary reports whether the revision is part of a handover, and must not outlast it.
func (r revision) temporary() bool {
	header, _ := cutLockHeader(r.Manifest)
	_, isStandIn := r.Config[standInHooks]
	return header != "" || isStandIn || strings.HasPrefix(r.Description, placeholderDescription) || len(r.marked()) > 0
}

// history is all of a release's revisions, oldest first.
type history []revision

// readHistory returns nil for a release that is not installed.
func (r *Release) readHistory(ctx context.Context) (history, error) {
	records, err := r.Store.History(ctx, r.Name)
	var h history
	for _, record := range records {
		h = append(h, revision{record, r.Namespace})
	}
	if h == nil || h.last().Status == storage.Uninstalled || h.last().Status == storage.Uninstalling {
		return nil, err
	}
	r.newest = h.last().Record
	return h, nil
}

// rereadHistory is readHistory for a release that was installed a moment ago.
func (r *Release) rereadHistory(ctx context.Context) (history, error) {
	h, err := r.readHistory(ctx)
	if h == nil && err == nil {
		return nil, errOvertaken
	}
	return h, err
}

func (h history) last() revision { return h[len(h)-1] }

// from returns the revisions with that number or a higher one.
func (h history) from(number int) history {
	i, _ := slices.BinarySearchFunc(h, number, func(r revision, number int) int { return r.Revision - number })
	return h[i:]
}

func (h history) find(number int) (revision, bool) {
	if rest := h.from(number); len(rest) > 0 && rest[0].Revision == number {
		return rest[0], true
	}
	return revision{}, false
}

// newest returns the newest revision that matches, or else the last.
func (h history) newest(match func(revision) bool) revision {
	for _, r := range slices.Backward(h) {
		if match(r) {
			return r
		}
	}
	return h.last()
}

// current is the revision that Helm's upgrade starts from.
func (h history) current() revision {
	return h.newest(func(r revision) bool { return r.Status == storage.Deployed })
}

// lastPermanent is the newest revision that is no part of a handover.
func (h history) lastPermanent() revision {
	return h.newest(func(r revision) bool { return !r.temporary() })
}

// unfinished returns the newest attempt at a handover that no later revision has replaced.
func (h history) unfinished() (mark, bool) {
	for _, r := range slices.Backward(h.from(h.current().Revision)) {
		if m, found := r.mark(); found {
			return m, true
		}
	}
	return mark{}, false
}

// hasLostOrigin is true where version 0.1.0 let a limit on history take the way back.
func (h history) hasLostOrigin() bool {
	m, unfinished := h.unfinished()
	_, found := h.find(m.Origin)
	return unfinished && !found
}

// sinceOrigin returns the revision that stood as a whole before any unfinished handover, and those after it.
func (h history) sinceOrigin() history {
	if m, unfinished := h.unfinished(); unfinished {
		return h.from(m.Origin)
	}
	return h.from(h.current().Revision)
}

func (h history) origin() revision { return h.sinceOrigin()[0] }

// inCluster returns the revisions whose objects may be in the cluster, the origin first.
func (h history) inCluster() history {
	if h.last().isLock() {
		return history{h.origin(), h.last()}
	}
	return h.sinceOrigin()
}

// clean removes the temporary revisions, the lock last, and returns the history without them. The one just
// before the newest becomes a copy of its origin, so that a plain `helm rollback` undoes the switch in one
// step, however many attempts that took.
func (r *Release) clean(ctx context.Context, h history) (history, error) {
	if !slices.ContainsFunc(h, revision.temporary) {
		return h, nil
	}
	newest := h.lastPermanent()
	for _, stored := range h {
		m, marked := stored.mark()
		origin, found := h.find(m.Origin)
		var err error
		switch temporary := stored.temporary(); {
		case stored.Revision == newest.Revision:
		case temporary && stored.Revision == newest.Revision-1 && marked && found:
			description := fmt.Sprintf("Interrupted handover; the same as revision %d", origin.Revision)
			err = r.Store.Update(ctx, origin.Copy(stored.Revision, storage.Superseded, description).Over(stored.Record))
		case temporary:
			err = r.Store.Delete(ctx, stored.Record)
		case stored.Status == storage.Deployed && newest.Status == storage.Deployed:
			stored.Status = storage.Superseded
			err = r.Store.Update(ctx, stored.Record)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.rereadHistory(ctx)
}

// prune applies Helm's limit on history, which is lifted while a handover may need its origin or its target.
func (r *Release) prune(ctx context.Context, limit int) error {
	h, err := r.readHistory(ctx)
	if h == nil {
		return err
	}
	if _, unfinished := h.unfinished(); unfinished { // The command went back first, and then left its own handover.
		return nil
	}
	for ; err == nil && limit > 0 && len(h) > limit && h[0].Revision < h.origin().Revision; h = h[1:] {
		err = r.Store.Delete(ctx, h[0].Record)
	}
	return err
}
