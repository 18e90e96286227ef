package handover

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// Rollback rolls back to a revision, and hands over each workload whose kind changes. Revision 0 is the
// previous one; during an unfinished handover it finishes a rollback, and undoes an upgrade.
func (r *Release) Rollback(ctx context.Context, args helmcli.Args, target int) error {
	o := readOptions(args)
	return r.command(ctx, o, func(ctx context.Context, h history) error {
		if h == nil { // Helm revives an uninstalled release, or says that there is none.
			return r.runHelm(ctx, o.args, nil)
		}
		m, _ := h.unfinished()
		target = cmp.Or(target, m.Target, m.Origin, h.last().Revision-1)
		o.args.Positional = []string{r.Name, strconv.Itoa(target)}
		return r.rollback(ctx, h, o, target)
	})
}

func (r *Release) rollback(ctx context.Context, h history, o options, target int) error {
	p, err := r.planRollback(ctx, h, o, target)
	if err != nil {
		return err
	}
	m, unfinished := h.unfinished()
	if o.noHandover || len(p.pairs) == 0 && !unfinished {
		stored, _ := h.find(target)
		if err := r.BeforeRollback(ctx, stored.Record); err != nil {
			return err
		}
		if err = r.runHelm(ctx, o.args, nil); err == nil && unfinished {
			_, err = r.begin(ctx, o)
		}
		return err
	}
	if err := r.refuse(ctx, p, o.allowDowntime); err != nil {
		return err
	}
	if o.args.DryRun() {
		r.printPlan(p)
		return r.runHelm(ctx, o.args, nil)
	}
	// The handover runs as an upgrade, which takes flags that a rollback does not.
	dryRun := o.args.With("dry-run", map[int]string{3: "true", 4: "client"}[r.Helm.Major])
	if err := r.Helm.Run(ctx, helmcli.Call{Args: dryRun, Stderr: r.Stderr}); err != nil {
		return err
	}
	if stored, _ := h.find(target); unfinished && target != m.Origin && !h.leadsTo(stored.manifest()) {
		if h, err = r.goBackFirst(ctx, h, o); err != nil {
			return err
		}
		return r.rollback(ctx, h, o, target)
	}
	if err := r.handBack(ctx, p, o); err != nil {
		return err
	}
	_, _ = io.WriteString(r.Stdout, "Rollback was a success! Happy Helming!\n") // As for Helm, a closed pipe does not undo it.
	return nil
}

func (r *Release) planRollback(ctx context.Context, h history, o options, target int) (*plan, error) {
	stored, found := h.find(target)
	if !found && h.hasLostOrigin() {
		return nil, fmt.Errorf("release %s has no revision %d, so its handover cannot be undone; run `helm reshape upgrade` with the kind that you want", r.Name, target)
	}
	if !found {
		return nil, fmt.Errorf("release %s has no revision %d", r.Name, target)
	}
	if stored.temporary() {
		return nil, fmt.Errorf("revision %d is part of a handover that never finished; the release was last whole at revision %d", target, h.origin().Revision)
	}
	return r.newPlan(ctx, h, o, []byte(stored.Manifest), target)
}

// goBack undoes an unfinished handover.
func (r *Release) goBack(ctx context.Context, h history, o options) error {
	o.args = o.args.Only("namespace", "no-hooks", "force-conflicts", "server-side")
	o.args.Command = "rollback"
	// The old pods are known to work, so a limit that was meant for the new ones does not cut them short.
	o.deadline = deadline{limit: max(o.deadline.limit, defaultTimeout), sliding: true}
	o.args = o.args.With("timeout", o.deadline.limit.String())
	m, _ := h.unfinished()
	p, err := r.planRollback(ctx, h, o, m.Origin)
	if err != nil {
		return err
	}
	return r.handBack(ctx, p, o)
}

// goBackFirst is goBack for a command that leads elsewhere. It returns the new history.
func (r *Release) goBackFirst(ctx context.Context, h history, o options) (history, error) {
	r.progress.say("Going back to revision %d first.", h.origin().Revision)
	if err := r.goBack(ctx, h, o); err != nil {
		return nil, err
	}
	return r.rereadHistory(ctx)
}

// handBack runs a rollback's handover.
func (r *Release) handBack(ctx context.Context, p *plan, o options) (err error) {
	h := p.history
	_, unfinished := h.unfinished()
	// To stop half way back would be worse than the downtime that the way out has already taken.
	o.allowDowntime = o.allowDowntime || unfinished && p.mark.goesBack()
	// A rollback starts from the last revision, but an upgrade from the one that is deployed.
	if unfinished || h.last().Revision != h.current().Revision || h.last().Status.Pending() {
		if h, err = r.resume(ctx, h, p.mark.Target); err != nil {
			return err
		}
		if p, err = r.planRollback(ctx, h, o, p.mark.Target); err != nil {
			return err
		}
	}
	chart, err := helmcli.NewTempDir()
	if err != nil {
		return err
	}
	defer func() { _ = chart.Remove() }()
	target, _ := h.find(p.mark.Target)
	args, err := standIn(chart.Path, target, p.helmArgs(o))
	if err == nil {
		err = r.BeforeRollback(ctx, target.Record)
	}
	if err != nil {
		return err
	}
	return r.handOver(ctx, p, o, args, io.Discard, func(hooks []byte) (*plan, []byte, error) {
		manifests, err := asJSON(p.overlap)
		return p, append(hooks, manifests...), err
	})
}
