package handover

import (
	"context"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// finish takes the cluster, and then the history, from the overlap to the final manifest.
func (d *driver) finish(ctx context.Context) error {
	if err := d.applyFinal(ctx, "Service"); err != nil {
		return err
	}
	// Workloads come late in a manifest, and should go before what their pods need.
	for _, kept := range slices.Backward(d.plan.kept) {
		if err := d.remove(ctx, kept); err != nil {
			return err
		}
	}
	if err := d.applyFinal(ctx, "PodDisruptionBudget", "HorizontalPodAutoscaler", "ScaledObject"); err != nil {
		return err
	}
	for _, pin := range d.plan.pins {
		if pin.declared { // Helm's next upgrade sets the count, as it would after `kubectl scale`.
			continue
		}
		if err := d.disownReplicas(ctx, pin.Object, func(manager string) bool { return manager == cluster.HelmManager }); err != nil {
			return err
		}
	}
	if err := d.commit(ctx); err != nil {
		return err
	}
	for _, p := range d.plan.pairs {
		d.progress.say("%s: handed over", p)
	}
	return nil
}

// applyFinal gives the held objects of some kinds their final form.
func (d *driver) applyFinal(ctx context.Context, kinds ...string) error {
	for _, held := range d.plan.holds {
		if slices.Contains(kinds, held.final.Kind()) && !d.released[held.final] {
			if _, err := d.update(ctx, held.during, held.final); err != nil {
				return err
			}
			d.released[held.final] = true
		}
	}
	return nil
}

// commit stores the final revision, and then removes the temporary ones and the lock.
func (d *driver) commit(ctx context.Context) error {
	h, err := d.rereadHistory(ctx)
	if err != nil {
		return err
	}
	attempt, found := h.find(d.plan.mark.Revision)
	if !found || h.last().Revision != d.plan.mark.Lock {
		return errOvertaken
	}
	number, description := attempt.Revision, attempt.Description
	if target := d.plan.mark.Target; target > 0 { // No template has seen its number, so it takes the first that is free.
		number, description = min(number, h.lastPermanent().Revision+1), fmt.Sprint("Rollback to ", target)
	}
	final, write := d.plan.finalRecord(attempt, number, storage.Deployed, description), d.Store.Create
	if replaced, exists := h.find(number); exists {
		final, write = final.Over(replaced.Record), d.Store.Update
	}
	if err := write(ctx, final); err != nil {
		return err
	}
	if h, err = d.rereadHistory(ctx); err != nil {
		return err
	}
	held := d.lock.held()
	d.lock.switchTo(nil) // A renewal would take the deletion for another command's.
	if _, err := d.clean(ctx, h); err != nil {
		d.lock.switchTo(held)
		return err
	}
	d.committed = true
	return nil
}

// finalRecord returns what Helm would have stored with no handover.
func (p *plan) finalRecord(attempt revision, number int, status storage.Status, description string) *storage.Record {
	if target, isRollback := p.history.find(p.mark.Target); isRollback {
		record := target.Copy(number, status, description)
		record.ApplyMethod = attempt.ApplyMethod
		return record
	}
	record := attempt.Copy(number, status, description)
	record.Manifest = p.finalManifest(attempt)
	return record
}

// finalManifest takes the kept objects and the holds out of the overlap, as Helm stored it.
func (p *plan) finalManifest(attempt revision) string {
	manifest := attempt.manifest()
	objects := overlap.Index(manifest)
	for _, held := range p.holds {
		if o := objects[overlap.IDOf(held.final)]; o != nil {
			o.Node.Assign(held.final.Node)
		}
	}
	for _, kept := range p.kept {
		if o := objects[overlap.IDOf(kept)]; o != nil {
			manifest.Remove(o)
		}
	}
	return string(manifest.Bytes(0))
}
