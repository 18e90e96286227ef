package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// A lock's manifest starts with an object that holds the mark, and that the API server would reject. Helm
// skips it when it starts from the lock, and stops at it, with nothing applied, when it rolls back to the lock.
const (
	lockComment = "# helm-reshape lock\n"
	lockHeader  = lockComment + `apiVersion: apps/v1
kind: %s
metadata:
  name: revision %d is an unfinished handover, so roll back to revision %d
  annotations: {%s: %q}
`
	separator = "---\n"
)

// placeholderDescription is that of the revision before the lock. It is a copy of the origin, for a plain
// `helm rollback` with no number.
const placeholderDescription = "For the length of a handover, the same as revision"

// sizeMargin leaves room in a record for what a later attempt or Helm adds, such as a description.
const sizeMargin = 16 << 10

func cutLockHeader(manifest string) (header, objects string) {
	if !strings.HasPrefix(manifest, lockComment) {
		return "", manifest
	}
	header, objects, _ = strings.Cut(manifest, separator)
	return header, objects
}

func (m mark) pendingStatus() storage.Status {
	if m.Target > 0 {
		return storage.PendingRollback
	}
	return storage.PendingUpgrade
}

// lockManifest lists the first version of each object.
func lockManifest(m mark, objects []*release.Object) string {
	// Helm must be allowed to look for the header's object, and it is for the release's own kinds.
	kind, listed := release.Deployment.Name, map[overlap.ID]bool{}
	var text strings.Builder
	for _, o := range objects {
		if id := overlap.IDOf(o); !listed[id] {
			listed[id] = true
			text.WriteString(separator + o.Detached().Node.YAML())
			if o.Annotation(markAnnotation) != "" {
				kind = id.Kind
			}
		}
	}
	return m.header(kind, m.Lock) + text.String()
}

func (m mark) header(kind string, revision int) string {
	return fmt.Sprintf(lockHeader, kind, revision, m.Origin, markAnnotation, m)
}

// seal gives the overlap a lock's header and replica counts, once Helm has finished with it. It is then the
// deployed revision, which is where people roll back to when they find a pending one.
func (d *driver) seal(ctx context.Context) error {
	record, err := d.Store.Get(ctx, d.Name, d.plan.mark.Revision)
	if err != nil {
		return err
	}
	manifest := revision{record, d.Namespace}.manifest()
	objects := overlap.Index(manifest)
	for _, p := range d.plan.pairs {
		if old := objects[overlap.IDOf(p.Old.Object)]; old != nil && !p.Old.Kind.PerNode {
			old.Spec().Set("replicas", p.live.Spec.Replicas)
		}
	}
	if d.plan.mark.Target > 0 { // A plain upgrade from the stand-in chart would find none of the user's values.
		standIn := record
		record = d.plan.history.origin().Copy(standIn.Revision, standIn.Status, standIn.Description).Over(standIn)
		record.Labels, record.ApplyMethod = standIn.Labels, standIn.ApplyMethod
	}
	record.Manifest = d.plan.mark.header(d.plan.pairs[0].Old.Kind.Name, record.Revision) + separator + string(manifest.Bytes(0))
	return d.Store.Update(ctx, record)
}

// newLock has the origin's chart and values, so that the next command gets the values that the first did.
func newLock(h history, m mark, objects []*release.Object) *storage.Record {
	record := h.origin().Copy(m.Lock, m.pendingStatus(), "Unfinished handover; repeat the command, or run `helm reshape rollback`")
	record.Manifest = lockManifest(m, objects)
	record.Labels, record.ApplyMethod = h.last().Labels, h.last().ApplyMethod // Helm's next revision inherits them.
	return record
}

// objectsOf returns the objects of revisions, those of the newest first. Those of a way back come last: Helm
// removes only the fields that it finds in the revision which it starts from, and they have none to remove.
func objectsOf(h history) []*release.Object {
	var old, out, back []*release.Object
	for _, stored := range slices.Backward(h) {
		for _, w := range stored.marked() {
			old = append(old, w.Object)
		}
		if m, marked := stored.mark(); marked && m.goesBack() && !stored.isLock() {
			back = append(back, stored.manifest().Regular()...)
		} else {
			out = append(out, stored.manifest().Regular()...)
		}
	}
	return slices.Concat(old, out, back)
}

// lockRecord returns the lock under which the plan runs.
func (p *plan) lockRecord() *storage.Record {
	before := objectsOf(p.history.inCluster())
	if p.mark.goesBack() {
		return newLock(p.history, p.mark, slices.Concat(p.kept, before, p.final.Regular()))
	}
	return newLock(p.history, p.mark, slices.Concat(p.final.Regular(), before))
}

// checkSize refuses a handover whose records might not fit, on the way out or on the way back.
func (p *plan) checkSize() error {
	back := newLock(p.history, p.mark, slices.Concat(objectsOf(p.history.inCluster()), p.final.Regular()))
	for _, record := range []*storage.Record{p.lockRecord(), back} {
		spare, err := record.SpareBytes()
		if err != nil {
			return err
		}
		if spare < sizeMargin {
			return fmt.Errorf("the release is too large to hand over: with the old and new objects together, its record needs %d KiB more than the 1 MiB that Kubernetes stores; make the chart smaller, or pass --%s", (sizeMargin-spare)/1024+1, NoHandoverFlag)
		}
	}
	return nil
}

// takeLock locks the release for a plan. Helm has read the history by now, and has not written yet. undo
// returns to the lock that was held before, if any.
func (r *Release) takeLock(ctx context.Context, p *plan) (undo func() error, err error) {
	last, err := r.Store.Last(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	if was := p.history.last(); last.Revision != was.Revision || last.Status != was.Status {
		return nil, errBusy
	}
	previous, provisional := r.lock.held(), r.lock.provisional
	stored := []*storage.Record{p.lockRecord()}
	if err := r.lock.hold(ctx, stored[0], r.Store.Create); err != nil {
		return nil, err
	}
	r.lock.provisional = false
	undo = func() (err error) {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		r.lock.switchTo(previous)
		r.lock.provisional = provisional
		for _, record := range slices.Backward(stored) {
			err = errors.Join(err, r.Store.Delete(ctx, record))
		}
		return err
	}
	origin := p.history.origin()
	placeholder := origin.Copy(p.mark.Lock-1, storage.Superseded, fmt.Sprint(placeholderDescription, " ", origin.Revision))
	if err := r.Store.Create(ctx, placeholder); err != nil {
		return nil, errors.Join(err, undo())
	}
	stored = append(stored, placeholder)
	return undo, nil
}

// resume makes a lock the revision that Helm's next upgrade starts from, and returns the history with it.
// Where the last revision is no lock, it adds one that stands for all since the origin.
func (r *Release) resume(ctx context.Context, h history, target int) (history, error) {
	m, unfinished := h.unfinished()
	record, write := h.last().Record, r.Store.Update
	if !h.last().isLock() {
		if !unfinished {
			m = mark{Origin: h.origin().Revision, Target: target}
		}
		m.Lock = h.last().Revision + 1
		record, write = newLock(h, m, objectsOf(h.inCluster())), r.Store.Create
		r.lock.provisional = true
	}
	if attempt, found := h.find(m.Revision); found {
		record.ApplyMethod = attempt.ApplyMethod
	}
	record.Status = storage.Deployed
	var err error
	if r.lock.held() != nil { // Renewals have changed it since h was read.
		err = r.lock.edit(ctx, func(held *storage.Record) { held.Status, held.ApplyMethod = record.Status, record.ApplyMethod })
	} else {
		err = r.lock.hold(ctx, record, write)
	}
	if err != nil {
		return nil, err
	}
	return r.rereadHistory(ctx)
}

// resetBaseline lets Helm start from the origin again, for the objects that it may not have reached in an
// interrupted attempt. It would take the lock's versions for applied.
func (r *Release) resetBaseline(ctx context.Context, p *plan) error {
	last := p.history.last()
	m, _ := last.mark()
	if !last.isLock() || m.Revision == 0 || p.mark.goesBack() || p.history.helmFinished(m) {
		return nil
	}
	final := overlap.Index(p.final)
	for _, kept := range p.kept {
		delete(final, overlap.IDOf(kept))
	}
	shared := slices.DeleteFunc(p.history.origin().manifest().Regular(), func(o *release.Object) bool { return final[overlap.IDOf(o)] == nil })
	return r.lock.edit(ctx, func(record *storage.Record) {
		record.Manifest = lockManifest(m, append(shared, last.manifest().Regular()...))
	})
}

func (h history) helmFinished(m mark) bool {
	attempt, found := h.find(m.Revision)
	return found && (attempt.Status == storage.Deployed || attempt.Status == storage.Superseded)
}
