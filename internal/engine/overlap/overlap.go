// Package overlap renders a release in which workloads run under their old and new kinds together,
// for `handoverFrom` and for the plugin's handover. It does no I/O.
package overlap

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Pair is one switch: the workload that leaves, and the one of another kind that takes its place.
type Pair struct {
	Old, New *release.Workload
	// Services selected the old pods, and now select the new ones too.
	Services []string
	// Unbridged names a Service that cannot select both kinds of pod at once, if there is one.
	Unbridged string
}

func (p *Pair) String() string { return p.Old.String() + " -> " + p.New.String() }

// Overlap is what Render did to a release.
type Overlap struct {
	// Kept are the objects that it added, the old workloads among them.
	Kept     []*release.Object
	Findings finding.List

	release *release.Release
	// first is the earliest new workload. Helm 3 applies in order, and the old objects must be ready for any new pod.
	first *release.Workload
}

// Render adds to next what the old workloads need from the past releases, of which the first to have an
// object wins, and fits PDBs and Services to both kinds of pod. Each pair's Old then is the copy in next.
// It reads the cluster's Services and pods.
func Render(next *release.Release, pairs []*Pair, past []*release.Release, cluster *release.Cluster) *Overlap {
	first := slices.MinFunc(pairs, func(a, b *Pair) int { return a.New.Node.Line() - b.New.Node.Line() }).New
	o := &Overlap{release: next, first: first}
	pdbs, services, present := next.PDBs(), next.Services(), Index(next)
	byOld := map[ID]*Pair{}
	for _, pair := range pairs {
		byOld[IDOf(pair.Old.Object)] = pair
	}
	for _, before := range past {
		for _, old := range before.Regular() {
			id := IDOf(old)
			pair := byOld[id]
			if present[id] != nil || !slices.Contains(keptKinds[id.Group], id.Kind) || id.Group == "apps" && pair == nil {
				continue
			}
			if present[id] = o.keep(old); pair != nil {
				pair.Old.Object = present[id]
			}
		}
	}
	for _, pair := range pairs {
		o.fitPDBs(pair, pdbs, past)
		o.fitServices(pair, services, cluster)
	}
	return o
}

func (o *Overlap) keep(old *release.Object) *release.Object {
	kept := o.release.Add(o.first.Object, old.Detached().Node)
	o.Kept = append(o.Kept, kept)
	o.report(finding.KeptForHandover, kept, "", o.first)
	return kept
}

func (o *Overlap) report(d *finding.Declaration, about *release.Object, field string, args ...any) {
	o.Findings.Add(d.New(about.String(), field, o.first.Name(), args...))
}

// fitPDBs keeps evictions possible, and the old replicas protected. Kubernetes refuses to evict a pod under
// two PDBs, and every pod of a PDB that needs a replica count but selects a DaemonSet's pod.
func (o *Overlap) fitPDBs(pair *Pair, final []release.PDB, past []*release.Release) {
	exclude := func(pdb release.PDB, w *release.Workload) {
		release.Requirement{Key: w.Kind.ExclusiveLabel, Operator: release.DoesNotExist}.AddTo(pdb.Spec().Get("selector"))
		o.report(finding.PDBNarrowed, pdb.Object, "spec.selector", w)
	}
	covered := pair.Old.Kind.PerNode // which is to be under none
	for _, kept := range o.Kept {
		if pdb := (release.PDB{Object: kept}); kept.Kind() == "PodDisruptionBudget" {
			if covered = covered || pdb.Scope().Matches(pair.Old); pdb.Scope().Matches(pair.New) {
				exclude(pdb, pair.New)
			}
		}
	}
	shared := false
	for _, pdb := range final {
		if !pdb.Scope().Matches(pair.Old) {
			continue
		}
		if shared = !covered; covered {
			exclude(pdb, pair.Old)
		}
	}
	if covered || shared || len(past) == 0 {
		return
	}
	// The old replicas' PDB has kept its name, and now selects only the new pods.
	for _, pdb := range past[0].PDBs() {
		if pdb.Scope().Matches(pair.Old) {
			twin := pdb.Detached()
			twin.Node.Get("metadata").Set("name", release.ByName(o.release.Objects("policy", pdb.Kind())).Free(pdb.Name(), pdb.Namespace()))
			release.Requirement{Key: pair.Old.Kind.ExclusiveLabel, Operator: release.Exists}.AddTo(twin.Spec().Get("selector"))
			o.keep(twin)
			return
		}
	}
}
