package handover

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// helmPatience is how long Helm gets to notice that everything is ready.
const helmPatience = 10 * time.Second

// unblockHelm empties the old workloads that Helm's --wait would wait for in vain. The others are left for
// a while: Helm 4 fails if a workload changes just as its wait ends, which would be now.
func (d *driver) unblockHelm(ctx context.Context, helm *helmRun) error {
	if err := d.applyFinal(ctx, "Service"); err != nil {
		return err
	}
	d.progress().say("The new pods are ready. Waiting for Helm.")
	patience := time.After(helmPatience)
	for patient := true; ; {
		views, err := d.views()
		if err != nil {
			return err
		}
		for i, v := range views {
			if !patient || v.old.lagging() {
				if err := d.emptyOnce(ctx, d.plan.pairs[i]); err != nil {
					return err
				}
			}
		}
		select {
		case <-helm.done:
			return nil
		case <-d.changed:
		case <-patience:
			patient = false
		}
	}
}

// applyFinal gives the held objects of a kind their final form.
func (d *driver) applyFinal(ctx context.Context, kind string) error {
	for _, held := range d.plan.holds {
		if held.final.Kind() == kind {
			if err := d.update(ctx, d.plan, held.during, held.final); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish takes the cluster, and then the stored revision, from the overlap to the final manifest. Until that
// last write the revision lists everything, and shows the next run that there is work left.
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
	if err := errors.Join(d.applyFinal(ctx, "PodDisruptionBudget"), d.applyFinal(ctx, "HorizontalPodAutoscaler"), d.settle(ctx, d.plan.history)); err != nil {
		return err
	}
	err := d.rewrite(ctx, d.plan.mark.Revision, func(stored *storage.Record) error {
		stored.Manifest = d.plan.finalManifest(stored, d.Namespace)
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range d.plan.pairs {
		d.progress().say("%s: handed over", p)
	}
	return nil
}
