package handover

import (
	"cmp"
	"context"
	"errors"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// ErrWentBack says that Upgrade only undid an unfinished handover, which led elsewhere. The release has a
// new revision, and so perhaps other values: call Upgrade again.
var ErrWentBack = errors.New("an unfinished handover was undone")

// Only Helm's rendering shows that a handover is due, and by then Helm has the wrong flags or the wrong
// starting point. These stop it, before it has changed anything.
var (
	errNeedsHandover = errors.New("the upgrade needs a handover")
	errGoBackFirst   = errors.New("an unfinished handover must be undone first")
)

// Upgrade runs Helm's upgrade with render as its post-renderer, and hands over each workload whose kind changes.
func (r *Release) Upgrade(ctx context.Context, args helmcli.Args, render helmcli.PostRender) error {
	o := readOptions(args)
	h, err := r.begin(ctx, o)
	if err != nil {
		return err
	}
	var due *plan
	err = r.Helm.Run(ctx, helmcli.Call{Args: o.args, Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr, PostRender: func(manifests []byte) ([]byte, error) {
		manifests, err := render(manifests)
		if err == nil && h != nil {
			due, err = r.examine(ctx, h, o, manifests)
		}
		return manifests, err
	}})
	switch {
	case errors.Is(err, errGoBackFirst):
		r.progress().say("This upgrade leads elsewhere. Going back to revision %d first.", h.origin().Revision)
		return cmp.Or(r.goBack(ctx, h, o), ErrWentBack)
	case errors.Is(err, errNeedsHandover):
		o.args = due.helmArgs(o.args)
		return r.handOver(ctx, h, o, render)
	}
	return err
}

// examine returns no error if Helm may go on with the manifests as they are.
func (r *Release) examine(ctx context.Context, h history, o options, manifests []byte) (*plan, error) {
	unfinished := h.unfinished()
	if len(unfinished) > 0 && (o.noHandover || !continues(unfinished, release.ReadStored(manifests, r.Namespace))) {
		if o.args.DryRun() {
			r.progress().say("An unfinished handover would first be undone, by going back to revision %d.", h.origin().Revision)
			return nil, nil
		}
		return nil, errGoBackFirst
	}
	if o.noHandover {
		return nil, nil
	}
	p, err := r.newPlan(ctx, h, manifests, 0)
	if err != nil || len(p.pairs)+len(unfinished) == 0 {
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

// handOver runs the upgrade again. It plans afresh, since a chart need not render the same twice.
func (r *Release) handOver(ctx context.Context, h history, o options, render helmcli.PostRender) error {
	drivers := make(chan *driver, 1)
	helm := r.startHelm(ctx, o.args, func(manifests []byte) ([]byte, error) {
		manifests, err := render(manifests)
		if err != nil {
			return nil, err
		}
		p, err := r.newPlan(ctx, h, manifests, 0)
		if err != nil || len(p.pairs) == 0 { // An interrupted run may have left only the records to see to.
			return manifests, err
		}
		d, err := r.newDriver(ctx, p, o)
		if err != nil {
			return nil, err
		}
		drivers <- d
		return p.overlap, nil
	})
	go func() {
		<-helm.done // Helm's end follows that of its post-renderer.
		close(drivers)
	}()

	var err error
	if d := <-drivers; d != nil {
		err = r.conclude(ctx, d, o, d.drive(ctx, helm, func() error { return nil }))
	} else if err = helm.err; err == nil {
		err = r.settle(ctx, h)
	}
	if err == nil {
		_, _ = helm.stdout.WriteTo(r.Stdout) // As for Helm, a closed pipe does not undo an upgrade.
	}
	return err
}
