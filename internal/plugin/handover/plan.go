package handover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// plan is one handover: Helm applies overlap as a new revision, and the plugin takes it from there to final.
type plan struct {
	history history
	// mark holds what the marks of all pairs share.
	mark  mark
	pairs []*pair
	// cluster has the Services and pods beside the pairs, and final is the manifest that they are in.
	cluster *release.Cluster
	final   *release.Release
	// overlap is the final manifest, plus kept objects, with holds.
	overlap []byte
	// kept objects are in the overlap alone. The old workloads are among them.
	kept []*release.Object
	// holds are the objects that differ in the overlap until the new pods are ready.
	holds []hold
	pins  []pin
}

type hold struct{ during, final *release.Object }

// newPlan plans the way to a manifest, which is revision target's in a rollback. It only reads the cluster.
// A plan with no pairs needs no handover, unless one is unfinished.
func (r *Release) newPlan(ctx context.Context, h history, o options, manifests []byte, target int) (*plan, error) {
	final, next := release.ReadStored(manifests, r.Namespace), h.last().Revision+1
	p := &plan{history: h, final: final, mark: mark{Revision: next, Lock: next + 2, Origin: h.origin().Revision, Target: target, Digest: digest(final), NoHooks: o.args.Bool("no-hooks")}}
	var past []*release.Release
	for _, stored := range h.inCluster() {
		past = append(past, stored.manifest())
	}
	earlier := h.marks()
	for _, candidate := range findPairs(past, final) {
		old, err := r.liveWorkload(ctx, candidate.Old.Object)
		if err != nil {
			return nil, err
		}
		if old == nil || old.DeletionTimestamp != nil || isKept(old) { // Helm would not delete it.
			continue
		}
		candidate.live, candidate.mark = old, p.mark
		if !old.lagging() || len(earlier) > 0 {
			candidate.keepRunningTemplate(past)
		}
		candidate.mark.Successor, candidate.mark.capacity = candidate.New.String(), candidate.capacity(earlier)
		p.pairs = append(p.pairs, candidate)
	}
	if len(p.pairs)+len(earlier) == 0 {
		p.overlap = manifests
		return p, nil
	}
	return p, r.renderOverlap(ctx, p, o, past, earlier)
}

// marks returns the newest mark of each old workload of an unfinished handover.
func (h history) marks() map[overlap.ID]mark {
	marks := map[overlap.ID]mark{}
	if _, unfinished := h.unfinished(); unfinished {
		for _, stored := range h.inCluster() {
			for _, w := range stored.marked() {
				marks[overlap.IDOf(w.Object)], _ = markOf(w.Object)
			}
		}
	}
	return marks
}

// capacity returns what the pair must keep. On the way back, that is what the returning workload had.
func (p *pair) capacity(earlier map[overlap.ID]mark) capacity {
	for _, w := range []*release.Workload{p.New, p.Old} {
		if m, found := earlier[overlap.IDOf(w.Object)]; found {
			return m.capacity
		}
	}
	return capacity{
		Replicas: p.live.size(), Serving: p.live.available(),
		Declared: p.Old.Spec().Get("replicas").Text(), MaxUnavailable: p.Old.MaxUnavailable(p.live.size()),
	}
}

// leadsTo reports whether the unfinished handover was on its way to the manifest's workloads.
func (h history) leadsTo(final *release.Release) bool {
	present := overlap.Index(final)
	for old, m := range h.marks() {
		if present[old] != nil || !slices.ContainsFunc(final.Workloads, func(w *release.Workload) bool { return w.String() == m.Successor }) {
			return false
		}
	}
	m, _ := h.unfinished()
	return !m.goesBack()
}

// steps describes the plan, for --dry-run.
func (p *plan) steps() []string {
	var steps []string
	for _, pair := range p.pairs {
		steps = append(steps, fmt.Sprintf("start %s beside %s, which has %d of %d pods available",
			pair.New, pair.Old, pair.live.available(), pair.live.size()))
	}
	for _, held := range p.holds {
		steps = append(steps, fmt.Sprintf("hold back the final form of %s", held.final))
	}
	for _, pair := range p.pairs {
		atOnce := spelling.Count(pair.maxUnavailable(pair.mark.Serving), "pod")
		steps = append(steps, fmt.Sprintf("retire pods of %s that keep new ones from being scheduled, with at most %s unavailable", pair.Old, atOnce))
		wait := fmt.Sprintf("wait until the pods of %s are available", pair.New)
		if len(pair.Services) > 0 {
			wait += ", and ready endpoints of Service/" + strings.Join(pair.Services, " and Service/")
		}
		steps = append(steps, wait)
	}
	for _, held := range p.holds {
		steps = append(steps, fmt.Sprintf("update %s", held.final))
	}
	stored := objectsOf(p.history.inCluster())
	for _, kept := range p.kept { // The others are only the handover's own.
		if slices.ContainsFunc(stored, func(o *release.Object) bool { return overlap.IDOf(o) == overlap.IDOf(kept) }) {
			steps = append(steps, fmt.Sprintf("delete %s", kept))
		}
	}
	return steps
}

func (r *Release) printPlan(p *plan) {
	if len(p.pairs) == 0 {
		return
	}
	r.progress.say("Handover plan:")
	for i, step := range p.steps() {
		r.progress.say("  %d. %s", i+1, step)
	}
}
