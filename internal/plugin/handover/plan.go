package handover

import (
	"context"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// plan is one handover: Helm applies overlap as a new revision, and the plugin takes it from there to final.
type plan struct {
	history history
	// mark holds what the marks of all pairs share.
	mark  mark
	pairs []*pair
	// overlap is the final manifest, plus leftovers, with holds.
	overlap []byte
	// leftovers are in the overlap alone. The old workloads are among them.
	leftovers []object
	// holds are the objects that differ in the overlap until the new pods are ready.
	holds []hold
}

type hold struct{ during, final object }

// newPlan plans the way to a manifest, which is revision target's in a rollback. It only reads the cluster.
// A plan with no pairs needs no handover.
func (r *Release) newPlan(ctx context.Context, h history, manifests []byte, target int) (*plan, error) {
	final := readManifest(manifests, r.Namespace)
	var past []*manifest
	for _, stored := range h {
		past = append(past, stored.manifest())
	}
	p := &plan{history: h, mark: mark{Revision: h.last().Revision + 1, Origin: h.origin().Revision, Target: target, Digest: final.digest()}}
	for _, candidate := range findPairs(past, final) {
		leaves, err := r.inspect(ctx, candidate, p.mark)
		if err != nil {
			return nil, err
		}
		if leaves {
			p.pairs = append(p.pairs, candidate)
		}
	}
	if len(p.pairs) == 0 {
		return p, nil
	}
	return p, r.overlay(ctx, p, past, final)
}

// inspect fills a pair in from the cluster, and reports whether Helm would delete its old workload.
func (r *Release) inspect(ctx context.Context, p *pair, shared mark) (bool, error) {
	old, err := r.liveWorkload(ctx, p.old)
	if err != nil || old == nil || old.DeletionTimestamp != nil || isKept(old) {
		return false, err
	}
	p.live, p.mark = old, shared
	p.mark.Successor, p.mark.Replicas, p.mark.Serving = p.new.String(), old.size(), old.available()
	if earlier, resumes := old.mark(); resumes {
		p.mark.Replicas, p.mark.Serving = earlier.Replicas, earlier.Serving
		return true, nil
	}
	successor, err := r.liveWorkload(ctx, p.new)
	if err != nil || successor == nil {
		return true, err
	}
	if earlier, returns := successor.mark(); returns { // What counts is the strength that it had.
		p.mark.Replicas, p.mark.Serving = earlier.Replicas, earlier.Serving
	}
	return true, nil
}

// continues reports whether the manifest leads where an unfinished handover was going.
func continues(unfinished []object, final *manifest) bool {
	return !slices.ContainsFunc(unfinished, func(old object) bool {
		m, _ := old.mark()
		return m.goesBack() || final.has(old.identity) ||
			!slices.ContainsFunc(final.objects, func(o object) bool { return o.String() == m.Successor })
	})
}

// finalManifest turns the overlap, as Helm stored it, into what Helm would have stored with no handover.
func (p *plan) finalManifest(stored *storage.Record, namespace string) string {
	if original, found := originalOf(stored.Manifest); found {
		return original
	}
	m := readManifest([]byte(stored.Manifest), namespace)
	for _, held := range p.holds {
		if o, found := m.index[held.final.identity]; found {
			o.Assign(held.final.Node)
		}
	}
	m.keep(func(o object) bool {
		return !slices.ContainsFunc(p.leftovers, func(leftover object) bool { return leftover.identity == o.identity })
	})
	return string(m.bytes())
}

// steps describes the plan, for --dry-run.
func (p *plan) steps() []string {
	var steps []string
	for _, pair := range p.pairs {
		steps = append(steps, fmt.Sprintf("start %s beside %s, which has %d of %d pods available",
			pair.new, pair.old, pair.live.available(), pair.live.size()))
	}
	for _, held := range p.holds {
		steps = append(steps, fmt.Sprintf("hold back the final form of %s", held.final))
	}
	steps = append(steps, "retire an old pod only when it keeps a new one from being scheduled, one at a time")
	for _, pair := range p.pairs {
		wait := fmt.Sprintf("wait until the pods of %s are available", pair.new)
		for _, service := range pair.services {
			wait += fmt.Sprintf(", and ready endpoints of Service/%s", service)
		}
		steps = append(steps, wait)
	}
	for _, held := range p.holds {
		steps = append(steps, fmt.Sprintf("update %s", held.final))
	}
	for _, leftover := range p.leftovers {
		steps = append(steps, fmt.Sprintf("delete %s", leftover))
	}
	return steps
}

func (r *Release) printPlan(p *plan) {
	if len(p.pairs) == 0 {
		return
	}
	r.progress().say("Handover plan:")
	for i, step := range p.steps() {
		r.progress().say("  %d. %s", i+1, step)
	}
}
