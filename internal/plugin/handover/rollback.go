package handover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// Rollback runs Helm's rollback to a revision, and hands over each workload whose kind changes. Revision 0
// is the previous one; during an unfinished handover it finishes a rollback, and undoes an upgrade.
func (r *Release) Rollback(ctx context.Context, args helmcli.Args, target int) error {
	o := readOptions(args)
	h, err := r.begin(ctx, o)
	if err != nil {
		return err
	}
	if h == nil { // Helm revives an uninstalled release, or says that there is none.
		return r.Helm.Run(ctx, helmcli.Call{Args: o.args, Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr})
	}
	if target == 0 {
		target = h.last().Revision - 1
		if unfinished := h.unfinished(); len(unfinished) > 0 {
			m, _ := markOf(unfinished[0])
			target = cmp.Or(m.Target, m.Origin)
		}
	}
	return r.rollBack(ctx, h, o, target, r.Stdout)
}

// goBack undoes an unfinished handover.
func (r *Release) goBack(ctx context.Context, h history, o options) error {
	o.args = o.args.Only("namespace", "no-hooks", "force-conflicts", "history-max")
	o.args.Command = "rollback"
	// The old pods are known to work, so a limit that was meant for the new ones does not cut them short.
	o.timeout = max(o.timeout, helmDefaultTimeout)
	o.args = o.args.With("timeout", o.timeout.String())
	o.noHandover = false
	return r.rollBack(ctx, h, o, h.origin().Revision, io.Discard)
}

func (r *Release) rollBack(ctx context.Context, h history, o options, target int, stdout io.Writer) error {
	stored, err := r.Store.Get(ctx, r.Name, target)
	if errors.Is(err, storage.ErrNotFound) {
		return fmt.Errorf("release %s has no revision %d", r.Name, target)
	}
	if err != nil {
		return err
	}
	if marked := (revision{stored, r.Namespace}).marked(); len(marked) > 0 {
		m, _ := markOf(marked[0])
		return fmt.Errorf("revision %d is a handover that never finished; it started from revision %d", target, m.Origin)
	}
	manifests, _ := originalOf(stored.Manifest)
	p, err := r.newPlan(ctx, h, []byte(manifests), target)
	if err != nil {
		return err
	}
	if o.noHandover {
		p.pairs = nil
	}
	// To stop half way back would be worse than the downtime that the way out has already taken.
	o.allowDowntime = o.allowDowntime || p.mark.goesBack() && len(h.unfinished()) > 0
	if !p.mark.goesBack() {
		if err := r.refuse(ctx, p, o.allowDowntime); err != nil {
			return err
		}
	}
	args := p.helmArgs(o.args)
	args.Positional = []string{r.Name, strconv.Itoa(target)}
	plain := helmcli.Call{Args: args, Stdin: r.Stdin, Stdout: stdout, Stderr: r.Stderr}
	if args.DryRun() {
		r.printPlan(p)
		return r.Helm.Run(ctx, plain)
	}
	if err := r.completeBaseline(ctx, h, manifests); err != nil {
		return err
	}
	if len(p.pairs) > 0 {
		return r.handBack(ctx, p, o, args, manifests, stdout)
	}
	if err := errors.Join(r.restoreOriginal(ctx, target), r.restoreReplicas(ctx, manifests)); err != nil {
		return err
	}
	if err := r.Helm.Run(ctx, plain); err != nil {
		return err
	}
	return r.settle(ctx, h)
}

// handBack runs a rollback's handover. Helm's rollback takes no post-renderer, so the target revision
// holds the overlap until Helm has read it.
func (r *Release) handBack(ctx context.Context, p *plan, o options, args helmcli.Args, manifests string, stdout io.Writer) error {
	d, err := r.newDriver(ctx, p, o)
	if err != nil {
		return err
	}
	err = r.restoreReplicas(ctx, manifests)
	if err == nil {
		err = r.rewrite(ctx, p.mark.Target, func(stored *storage.Record) error {
			stored.Manifest = withOriginal(p.overlap, manifests)
			return nil
		})
	}
	if err != nil {
		d.close()
		return err
	}
	restore := func() error {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		return r.restoreOriginal(ctx, p.mark.Target)
	}
	helm := r.startHelm(ctx, args, nil)
	outcome := d.drive(ctx, helm, restore)
	// Once more, since Helm writes back the copy that it read of a revision which it supersedes.
	if err := r.conclude(ctx, d, o, cmp.Or(outcome, restore())); err != nil {
		return err
	}
	_, _ = helm.stdout.WriteTo(stdout) // As for Helm, a closed pipe does not undo a rollback.
	return nil
}

// completeBaseline adds to an unfinished revision the target's objects that it lacks. Helm may have
// stopped before it deleted them, and Helm 3 cannot roll back to an object that it does not expect to find.
func (r *Release) completeBaseline(ctx context.Context, h history, target string) error {
	last := h.last()
	if last.Status != storage.Failed || len(last.marked()) == 0 {
		return nil
	}
	manifest := last.manifest()
	listed := overlap.Index(manifest)
	for _, o := range release.ReadStored([]byte(target), r.Namespace).Regular() {
		if listed[overlap.IDOf(o)] == nil {
			manifest.Add(manifest.Regular()[0], o.Detached().Node)
		}
	}
	if len(manifest.Edits()) == 0 {
		return nil
	}
	return r.rewrite(ctx, last.Revision, func(stored *storage.Record) error {
		stored.Manifest = string(manifest.Bytes(0))
		return nil
	})
}

// restoreReplicas gives their original replica count to the old workloads that return, where Helm will not: their manifest
// leaves the count to an autoscaler, which does nothing at 0 and is slow above it.
func (r *Release) restoreReplicas(ctx context.Context, target string) error {
	for _, w := range workloadsOf(release.ReadStored([]byte(target), r.Namespace)) {
		if w.Kind.PerNode || w.Spec().Get("replicas").Exists() {
			continue
		}
		live, err := r.liveWorkload(ctx, w.Object)
		if err != nil {
			return err
		}
		if live == nil {
			continue
		}
		if m, marked := live.mark(); marked && live.size() < m.Replicas {
			if err := r.scale(ctx, w.Object, m.Replicas); err != nil {
				return err
			}
		}
	}
	return nil
}
