package scheduler

import (
	"cmp"
	"slices"
)

// Cause is a PDB that refuses an eviction for good.
type Cause struct {
	PDB *PDB
	// Pod is one that it holds on the node.
	Pod *Pod
	// At most one of the next three is set. With none, the PDB has too few ready pods.

	// Overlaps is another PDB over the pod.
	Overlaps *PDB
	// Unscalable is a workload that keeps it from counting.
	Unscalable *Owner
	// Stranded is a pod for which it waits, and NoNode why that finds none.
	Stranded *Pod
	NoNode   string
	// Relaxed is the PDB with the least change that lets the node drain.
	Relaxed Limits

	limits  Limits
	unready bool
}

// causeOf explains a trial that has come to a stop. why holds the reason of each pod that found no node.
func causeOf(p *Pod, why map[*Pod]string) *Cause {
	// Of several, the one with the fewest pods was most likely written for them.
	pdbs := slices.SortedFunc(slices.Values(p.activePDBs()), func(a, b *PDB) int {
		return cmp.Or(len(b.Pods)-len(a.Pods), cmp.Compare(b.Name(), a.Name()))
	})
	cause := &Cause{PDB: pdbs[0], Pod: p, limits: pdbs[0].Limits, unready: !p.ready}
	if len(pdbs) > 1 {
		cause.Overlaps = pdbs[len(pdbs)-1]
	} else if cause.Unscalable = cause.PDB.Unscalable(); cause.Unscalable == nil {
		if i := slices.IndexFunc(cause.PDB.Pods, func(other *Pod) bool { return other.node == nil && why[other] != "" }); i >= 0 {
			cause.Stranded, cause.NoNode = cause.PDB.Pods[i], why[cause.PDB.Pods[i]]
		}
	}
	return cause
}

// relax loosens the cause's PDB by one step, and adds the cause unless that PDB is among them.
func relax(causes []Cause, cause Cause) []Cause {
	switch b := cause.PDB; {
	case cause.Overlaps != nil:
		b.Deleted = true
	case cause.Unscalable != nil:
		b.CountsPods, b.Healthy, b.Stale = true, max(0, b.Ready()-1), false
	case b.Stale:
		b.Stale = false
	case cause.unready:
		b.AlwaysAllow = true
	default:
		b.Healthy = max(0, min(b.Healthy, b.Ready())-1)
	}
	if slices.ContainsFunc(causes, func(known Cause) bool { return known.PDB == cause.PDB }) {
		return causes
	}
	return append(causes, cause)
}

// Loosest returns limits that allow all that either does.
func (l Limits) Loosest(other Limits) Limits {
	return Limits{min(l.Healthy, other.Healthy), l.CountsPods || other.CountsPods, l.AlwaysAllow || other.AlwaysAllow, l.Deleted || other.Deleted, l.Stale && other.Stale}
}
