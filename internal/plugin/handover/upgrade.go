package handover

import (
	"context"
	"errors"
	"fmt"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// Only Helm's rendering shows that a handover is due, and by then Helm has the wrong flags or the wrong
// starting point. These stop it, before it has changed anything.
var (
	errNeedsHandover = errors.New("the upgrade needs a handover")
	errGoBackFirst   = errors.New("an unfinished handover must be undone first")
)

// Upgrade runs Helm's upgrade with render as its post-renderer, and hands over each workload whose kind changes.
// The revision that Helm starts from, and so its values, may change from one call of render to the next.
func (r *Release) Upgrade(ctx context.Context, args helmcli.Args, render helmcli.PostRender) error {
	o := readOptions(args)
	return r.command(ctx, o, func(ctx context.Context, h history) error {
		if h == nil {
			return r.runHelm(ctx, o.args, render)
		}
		return r.upgrade(ctx, h, o, render)
	})
}

func (r *Release) upgrade(ctx context.Context, h history, o options, render helmcli.PostRender) (err error) {
	if _, unfinished := h.unfinished(); unfinished {
		if o.args.DryRun() {
			return fmt.Errorf("release %s has an unfinished handover: repeat its command, or run `helm reshape rollback %[1]s`", r.Name)
		}
		if last := h.last(); last.Status.Pending() && !last.temporary() { // That is a plain Helm's.
			return errBusy
		}
		if h, err = r.resume(ctx, h, 0); err != nil {
			return err
		}
	}
	var due *plan
	err = r.runHelm(ctx, o.args, func(manifests []byte) ([]byte, error) {
		manifests, err := render(manifests)
		if err == nil {
			due, err = r.examine(ctx, h, o, manifests)
		}
		return manifests, err
	})
	switch {
	case errors.Is(err, errGoBackFirst):
		if h, err = r.goBackFirst(ctx, h, o); err != nil {
			return err
		}
		return r.upgrade(ctx, h, o, render)
	case errors.Is(err, errNeedsHandover):
		// It plans afresh, since a chart need not render the same twice.
		return r.handOver(ctx, due, o, due.helmArgs(o), r.Stdout, func(manifests []byte) (*plan, []byte, error) {
			manifests, err := render(manifests)
			if err != nil {
				return nil, nil, err
			}
			p, err := r.newPlan(ctx, h, o, manifests, 0)
			if err != nil {
				return nil, nil, err
			}
			return p, p.overlap, nil
		})
	}
	return err
}

// examine returns no error if Helm may go on with the manifests as they are.
func (r *Release) examine(ctx context.Context, h history, o options, manifests []byte) (*plan, error) {
	_, unfinished := h.unfinished()
	if unfinished && !h.hasLostOrigin() && (o.noHandover || !h.leadsTo(release.ReadStored(manifests, r.Namespace))) {
		return nil, errGoBackFirst
	}
	if o.noHandover {
		return nil, nil
	}
	p, err := r.newPlan(ctx, h, o, manifests, 0)
	if err != nil || len(p.pairs) == 0 && !unfinished {
		return nil, err
	}
	if err := r.refuse(ctx, p, o.allowDowntime); err != nil {
		return nil, err
	}
	if o.args.DryRun() {
		r.printPlan(p)
		return nil, nil
	}
	return p, errNeedsHandover
}
