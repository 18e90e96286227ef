package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// errOvertaken says that the release is no longer this run's to finish, or to take back.
var errOvertaken = errors.New("another command changed or removed the release during the handover, so this one stops")

// driver carries one plan out.
type driver struct {
	*Release
	plan     *plan
	timeout  time.Duration
	watchers []*watcher
	pacers   []*pacer
	changed  chan struct{}
	// applied holds the pairs whose mark has been seen in the cluster, and emptied those with no old pods to come.
	applied, emptied map[*pair]bool
	close            func()
}

// newDriver gets ready to watch a plan, and changes nothing of the release. The caller closes it.
func (r *Release) newDriver(ctx context.Context, pl *plan, o options) (*driver, error) {
	ctx, cancel := context.WithCancel(ctx)
	d := &driver{Release: r, plan: pl, timeout: o.timeout, changed: make(chan struct{}, 1), applied: map[*pair]bool{}, emptied: map[*pair]bool{}}
	// A handover with room never needs the nodes. One that is not known gets the benefit of the doubt.
	readNodes := sync.OnceValues(func() (*release.Cluster, error) { return r.Read(ctx, nil, cluster.Reader.Nodes) })
	admits := func(pod *corev1.PodSpec, name string) bool {
		live, err := readNodes()
		return err != nil || live.Node(name) == nil || live.Node(name).Admits(cluster.Pod(&corev1.Pod{Spec: *pod}))
	}
	for _, p := range pl.pairs {
		w, err := r.watch(ctx, p, d.changed)
		if err != nil {
			cancel()
			return nil, err
		}
		d.watchers = append(d.watchers, w)
		d.pacers = append(d.pacers, &pacer{pair: p, allowDowntime: o.allowDowntime, admits: admits})
	}
	releaseLease := r.holdLease(ctx, pl.pairs[0].live)
	d.close = func() {
		releaseLease()
		cancel()
	}
	return d, nil
}

// drive hands over while helm applies the overlap. Helm has ended when it returns.
func (d *driver) drive(ctx context.Context, helm *helmRun, onApplied func() error) error {
	defer helm.stop()
	if err := d.awaitNewPods(ctx, helm, onApplied); err != nil {
		return err
	}
	if !helm.ended() {
		if err := d.unblockHelm(ctx, helm); err != nil {
			return err
		}
	}
	<-helm.done
	return helm.err
}

func (d *driver) awaitNewPods(ctx context.Context, helm *helmRun, onApplied func() error) error {
	// Like Helm's own, the timeout leaves out the hooks that come first.
	var deadline <-chan time.Time
	helmDone, allApplied := helm.done, false
	tick := time.NewTicker(time.Second / 2)
	defer tick.Stop()
	for {
		var timedOut bool
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-helmDone:
			helmDone = nil
		case <-deadline:
			timedOut = true
		case <-d.changed:
			time.Sleep(20 * time.Millisecond) // Changes come in bursts, and each view costs a pass over the pods.
		case <-tick.C:
		}
		views, err := d.views()
		if err != nil {
			return err
		}
		if helm.ended() && helm.err != nil {
			return d.explain(helm.err, views)
		}
		if !allApplied && d.isApplied(views) {
			allApplied = true
			if err := onApplied(); err != nil {
				return err
			}
		}
		if deadline == nil && (allApplied || helm.ended()) {
			deadline = time.After(d.timeout)
		}
		if allApplied {
			if done, err := d.advance(ctx, views, timedOut); done || err != nil {
				return err
			}
		}
		if timedOut {
			return d.explain(fmt.Errorf("the new pods were not ready within %s", d.timeout), views)
		}
	}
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
		if d.applied[w.pair] && !ours {
			return nil, errOvertaken
		}
		d.applied[w.pair] = ours
	}
	return views, nil
}

// isApplied reports whether Helm has reached both workloads of every pair, and so the Services, which come before workloads.
func (d *driver) isApplied(views []view) bool {
	for i, v := range views {
		if !d.applied[d.plan.pairs[i]] || v.new == nil {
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
		if pod := steps[i].retire; pod != nil && !last {
			d.progress().say("%s: retiring pod %s, to make room on %s", p.pair, pod.Name, pod.Spec.NodeName)
			if err := d.retire(ctx, d.plan, p.pair, v, pod); err != nil {
				return false, err
			}
		}
		status[i] = fmt.Sprintf("%s: old %d ready, new %d of %d ready", p.pair, count(v.oldPods, isReady), v.available(), p.wanted(v))
		if !steps[i].done {
			status[i] += "; waiting for " + steps[i].waitsFor
		}
	}
	d.progress().show(status)

	// One pair's spare old pods may hold the room that another pair needs.
	if slices.ContainsFunc(steps, func(s step) bool { return s.blocked }) {
		for i, p := range d.plan.pairs {
			if steps[i].done && p.Unbridged == "" {
				if err := d.emptyOnce(ctx, p); err != nil {
					return false, err
				}
			}
		}
	}
	return !slices.ContainsFunc(steps, func(s step) bool { return !s.done }), nil
}

func (d *driver) emptyOnce(ctx context.Context, p *pair) error {
	if d.emptied[p] {
		return nil
	}
	d.emptied[p] = true
	return d.empty(ctx, d.plan, p)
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
