package handover

import (
	"context"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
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
}

type hold struct{ during, final *release.Object }

// newPlan plans the way to a manifest, which is revision target's in a rollback. It only reads the cluster.
// A plan with no pairs needs no handover.
func (r *Release) newPlan(ctx context.Context, h history, manifests []byte, target int) (*plan, error) {
	final := release.ReadStored(manifests, r.Namespace)
	var past []*release.Release
	for _, stored := range h {
		past = append(past, stored.manifest())
	}
	p := &plan{history: h, final: final, mark: mark{Revision: h.last().Revision + 1, Origin: h.origin().Revision, Target: target, Digest: digest(final)}}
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
	return p, r.renderOverlap(ctx, p, past, final)
}

// inspect fills a pair in from the cluster, and reports whether Helm would delete its old workload.
func (r *Release) inspect(ctx context.Context, p *pair, shared mark) (bool, error) {
	old, err := r.liveWorkload(ctx, p.Old.Object)
	if err != nil || old == nil || old.DeletionTimestamp != nil || isKept(old) {
		return false, err
	}
	p.live, p.mark = old, shared
	p.mark.Successor, p.mark.Replicas, p.mark.Serving = p.New.String(), old.size(), old.available()
	if earlier, resumes := old.mark(); resumes {
		p.mark.Replicas, p.mark.Serving = earlier.Replicas, earlier.Serving
		return true, nil
	}
	successor, err := r.liveWorkload(ctx, p.New.Object)
	if err != nil || successor == nil {
		return true, err
	}
	if earlier, returns := successor.mark(); returns { // Use its original replica count.
		p.mark.Replicas, p.mark.Serving = earlier.Replicas, earlier.Serving
	}
	return true, nil
}

// continues reports whether the manifest leads where an unfinished handover was going.
func continues(unfinished []*release.Workload, final *release.Release) bool {
	present := overlap.Index(final)
	return !slices.ContainsFunc(unfinished, func(old *release.Workload) bool {
		m, _ := markOf(old)
		return m.goesBack() || present[overlap.IDOf(old.Object)] != nil ||
			!slices.ContainsFunc(final.Workloads, func(w *release.Workload) bool { return w.String() == m.Successor })
	})
}

// finalManifest turns the overlap, as Helm stored it, into what Helm would have stored with no handover.
func (p *plan) finalManifest(stored *storage.Record, namespace string) string {
	if original, found := originalOf(stored.Manifest); found {
		return original
	}
	manifest := release.ReadStored([]byte(stored.Manifest), namespace)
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
	steps = append(steps, "retire an old pod only when it keeps a new one from being scheduled, one at a time")
	for _, pair := range p.pairs {
		wait := fmt.Sprintf("wait until the pods of %s are available", pair.New)
		for _, service := range pair.Services {
			wait += fmt.Sprintf(", and ready endpoints of Service/%s", service)
		}
		steps = append(steps, wait)
	}
	for _, held := range p.holds {
		steps = append(steps, fmt.Sprintf("update %s", held.final))
	}
	for _, kept := range p.kept {
		steps = append(steps, fmt.Sprintf("delete %s", kept))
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
