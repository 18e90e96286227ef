package handover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

const (
	// helmPatience is how long Helm gets to notice that everything is ready.
	helmPatience = 10 * time.Second
	// attemptPollEvery is how often Helm's record is read, to see whether it has got further with its hooks.
	attemptPollEvery = 15 * time.Second
)

// driver carries one plan out.
type driver struct {
	*Release
	plan     *plan
	deadline deadline
	watchers []*watcher
	pacers   []*pacer
	changed  chan struct{}
	// attempt is Helm's record as it was last read, if at all.
	attempt *storage.Record
	polled  time.Time
	// released holds the held objects that have their final form.
	released map[*release.Object]bool
	// oldPods is their number when requeue last looked, and requeueAt when it acts, or zero.
	oldPods   int
	requeueAt time.Time
}

// newDriver watches a plan's workloads until ctx ends, and changes nothing.
func (r *Release) newDriver(ctx context.Context, pl *plan, o options) (*driver, error) {
	d := &driver{Release: r, plan: pl, deadline: o.deadline, changed: make(chan struct{}, 1), polled: time.Now(), released: map[*release.Object]bool{}, oldPods: -1}
	admits := r.watchNodes(ctx)
	for _, p := range pl.pairs {
		w, err := r.watch(ctx, p, d.changed)
		if err != nil {
			return nil, err
		}
		d.watchers = append(d.watchers, w)
		d.pacers = append(d.pacers, &pacer{pair: p, allowDowntime: o.allowDowntime, admits: admits})
	}
	return d, nil
}

// drive hands over while helm applies the overlap. Helm has ended when it returns.
func (d *driver) drive(ctx context.Context, helm *helmRun) error {
	defer helm.stop()
	d.deadline.progressed(time.Now())
	if err := d.awaitNewPods(ctx, helm); err != nil {
		return err
	}
	return d.awaitHelm(ctx, helm)
}

// nextViews waits until something may have changed.
func (d *driver) nextViews(ctx context.Context, helm *helmRun) ([]view, error) {
	var helmDone chan struct{}
	if !helm.ended() {
		helmDone = helm.done
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-helmDone:
	case <-d.changed:
		time.Sleep(20 * time.Millisecond) // Changes come in bursts, and each view costs a pass over the pods.
	case <-time.After(time.Second / 4):
	}
	if helmDone != nil && d.deadline.sliding && time.Since(d.polled) >= attemptPollEvery {
		d.polled = time.Now()
		if now, err := d.Store.Get(ctx, d.Name, d.plan.mark.Revision); err == nil && (d.attempt == nil || d.attempt.ResourceVersion() != now.ResourceVersion()) {
			d.attempt = now
			d.deadline.progressed(d.polled)
		}
	}
	return d.views()
}

func (d *driver) awaitNewPods(ctx context.Context, helm *helmRun) error {
	for applied, sealed := false, false; ; {
		views, err := d.nextViews(ctx, helm)
		if err != nil {
			return err
		}
		if helm.ended() && helm.err != nil {
			return d.explain(helm.err, views)
		}
		if !applied && d.isApplied(views) {
			applied = true
			d.deadline.progressed(time.Now())
		}
		if applied || helm.ended() { // Like Helm's own, --timeout leaves out the hooks that come first.
			d.deadline.start(time.Now())
		}
		if applied && !sealed && helm.ended() && helm.err == nil && len(views) > 0 {
			sealed = true
			if err := d.seal(ctx); err != nil {
				return err
			}
		}
		timedOut := d.deadline.passed(time.Now())
		if applied {
			if done, err := d.advance(ctx, views, timedOut); done || err != nil {
				return err
			}
		}
		if timedOut && d.deadline.passed(time.Now()) {
			return d.explain(d.deadline.failure(), views)
		}
	}
}

// awaitHelm retires the old workloads that Helm's --wait would wait for in vain. The others are left for
// a while: Helm 4 fails if a workload changes just as its wait ends, which would be now.
func (d *driver) awaitHelm(ctx context.Context, helm *helmRun) error {
	if !helm.ended() && len(d.pacers) > 0 {
		if err := d.applyFinal(ctx, "Service"); err != nil {
			return err
		}
		d.progress.say("The new pods are ready. Waiting for Helm.")
	}
	for start := time.Now(); !helm.ended(); {
		views, err := d.nextViews(ctx, helm)
		if err != nil {
			return err
		}
		if d.deadline.sliding && d.deadline.passed(time.Now()) {
			return fmt.Errorf("%w, while Helm waited for its hooks or the other objects", d.deadline.failure())
		}
		for i, v := range views {
			if !helm.ended() && (time.Since(start) > helmPatience || v.old.lagging()) {
				if err := d.retireAll(ctx, d.pacers[i]); err != nil {
					return err
				}
			}
		}
	}
	return helm.err
}

func (d *driver) views() ([]view, error) {
	views := make([]view, len(d.watchers))
	for i, w := range d.watchers {
		var err error
		if views[i], err = w.view(); err != nil {
			return nil, err
		}
		if views[i].old == nil {
			return nil, errOvertaken
		}
		m, _ := views[i].old.mark()
		ours := m.Revision == d.plan.mark.Revision
		if d.pacers[i].applied && !ours {
			return nil, errOvertaken
		}
		d.pacers[i].applied = ours
	}
	return views, nil
}

// isApplied reports whether Helm has reached both workloads of every pair, and so the Services, which come before workloads.
func (d *driver) isApplied(views []view) bool {
	for i, v := range views {
		if !d.pacers[i].applied || v.new == nil {
			return false
		}
		if _, stillHeld := v.new.mark(); stillHeld {
			return false
		}
	}
	return true
}

// advance takes each pair's next step, and reports whether all are done. On the last look it retires nothing.
func (d *driver) advance(ctx context.Context, views []view, last bool) (bool, error) {
	steps := make([]step, len(views))
	status := make([]string, len(views))
	for i, v := range views {
		p := d.pacers[i]
		if v.new == nil {
			return false, errOvertaken
		}
		steps[i] = p.next(v, time.Now())
		if steps[i].refusal != nil {
			return false, steps[i].refusal
		}
		if pods := steps[i].retire; len(pods) > 0 && !last {
			for _, pod := range pods {
				d.progress.say("%s: retiring pod %s, to make room on %s", p.pair, pod.Name, pod.Spec.NodeName)
			}
			if err := d.retire(ctx, p, v, pods); err != nil {
				return false, err
			}
		}
		if p.progresses(v, time.Now()) {
			d.deadline.progressed(time.Now())
		}
		status[i] = fmt.Sprintf("%s: old %d ready, new %d of %d ready", p.pair, v.oldReady(), v.available(), p.wanted(v))
		if !steps[i].done {
			status[i] += "; waiting for " + steps[i].waitsFor
		}
	}
	d.progress.show(status)
	d.requeue(ctx, views, time.Now())

	// One pair's spare old pods may hold the room that another pair needs.
	if slices.ContainsFunc(steps, func(s step) bool { return s.blocked }) {
		for i, p := range d.pacers {
			if steps[i].done && p.Unbridged == "" {
				if err := d.retireAll(ctx, p); err != nil {
					return false, err
				}
			}
		}
	}
	return !slices.ContainsFunc(steps, func(s step) bool { return !s.done }), nil
}

// explain adds the new pods' own reasons to a failure.
func (d *driver) explain(cause error, views []view) error {
	var reasons []string
	for i, v := range views {
		if p := d.pacers[i]; v.new != nil && (v.available() < p.wanted(v) || v.new.size() == 0) {
			reasons = append(reasons, "\n"+p.whyNotReady(v))
		}
	}
	if len(reasons) == 0 {
		return cause
	}
	return fmt.Errorf("%w%s", cause, strings.Join(reasons, ""))
}
