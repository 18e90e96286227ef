package scheduler

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// PDB is a PodDisruptionBudget as the disruption controller counts it.
type PDB struct {
	release.PDB
	Limits
	Pods []*Pod
	// Expected is the number of replicas of the workloads whose pods it covers.
	Expected int
	// syncFailed is the controller's word that it cannot count them, as for a custom resource with no scale.
	syncFailed bool
}

// Limits is what a remedy may change.
type Limits struct {
	// Healthy is how many pods must stay ready.
	Healthy int
	// CountsPods is true of a whole minAvailable, which needs no replica count.
	CountsPods bool
	// AlwaysAllow lets unready pods go.
	AlwaysAllow bool
	Deleted     bool
	// Stale is true if the status allows nothing, and counts too few ready pods. The controller tells only one
	// PDB of a change to a pod that is under two, and looks at the other again only once something changes.
	Stale bool
}

func (c *Cluster) addPDB(live release.PDB) {
	b := &PDB{PDB: live, Limits: Limits{CountsPods: !live.NeedsScale(), AlwaysAllow: live.Spec().Get("unhealthyPodEvictionPolicy").Text() == "AlwaysAllow"}}
	b.syncFailed = slices.ContainsFunc(live.Node.Get("status", "conditions").Items(), func(condition *yamldoc.Node) bool { return condition.Get("reason").Text() == "SyncFailed" })
	counted, allRead := map[*Owner]bool{}, true
	b.Pods = c.podsOf(c.index.Select(live.Scope()))
	for _, p := range b.Pods {
		p.PDBs = append(p.PDBs, b)
		if counted[p.Owner] || p.Owner.is(release.Pod) || p.isUnscalable() {
			continue
		}
		replicas, read := 0, false
		if p.Owner.Object != nil {
			replicas, read = p.Owner.Object.Spec().Get("replicas").Int()
		}
		if !read {
			replicas = len(slices.DeleteFunc(slices.Clone(p.Owner.pods), func(other *Pod) bool { return other.ended }))
		}
		b.Expected, counted[p.Owner], allRead = b.Expected+replicas, true, allRead && read
	}
	if expected, _ := live.Node.Get("status", "expectedPods").Int(); !allRead && expected > 0 && !b.CountsPods {
		b.Expected = expected
	}
	b.Healthy = live.DesiredHealthy(b.Expected)
	status := live.Node.Get("status")
	healthy, hasStatus := status.Get("currentHealthy").Int()
	b.Stale = hasStatus && status.Get("disruptionsAllowed").Text() == "0" && status.Get("disruptedPods").Len() == 0 && healthy < b.Ready() && !b.syncFailed
	c.PDBs = append(c.PDBs, b)
}

func (p *Pod) isUnscalable() bool { return p.stays() || p.Owner.is(release.Job) }

// Unscalable returns a workload under the PDB that has no replica count, where it needs one. It then allows nothing.
func (b *PDB) Unscalable() *Owner {
	i := slices.IndexFunc(b.Pods, func(p *Pod) bool {
		return !p.deleted && (p.isUnscalable() || p.Owner.is(release.Pod) && b.Expected == 0 || b.syncFailed && release.KindNamed(p.Owner.Kind) == nil)
	})
	if i < 0 || b.CountsPods {
		return nil
	}
	return b.Pods[i].Owner
}

// countsAsRead reports whether no pod has changed, which would bring the status up to date.
func (b *PDB) countsAsRead() bool {
	return !slices.ContainsFunc(b.Pods, func(p *Pod) bool { return p.deleted || p.moved })
}

// Overlapping returns the other PDBs that share a pod with this one.
func (b *PDB) Overlapping() (others []*PDB) {
	for _, p := range b.Pods {
		for _, other := range p.PDBs {
			if other != b && !slices.Contains(others, other) {
				others = append(others, other)
			}
		}
	}
	return others
}

// Ready counts the pods that are ready now.
func (b *PDB) Ready() (ready int) {
	for _, p := range b.Pods {
		if p.ready {
			ready++
		}
	}
	return ready
}

// allows is the eviction API's answer, for a pod that is under this PDB alone.
func (b *PDB) allows(p *Pod) bool {
	switch ready := b.Ready(); {
	case !p.ready && b.AlwaysAllow:
		return true
	case b.Unscalable() != nil || b.Stale && b.countsAsRead():
		return false
	case !p.ready && b.Healthy > 0:
		return ready >= b.Healthy
	default:
		return ready > b.Healthy
	}
}

// activePDBs returns those that a remedy has not deleted.
func (p *Pod) activePDBs() []*PDB {
	return slices.DeleteFunc(slices.Clone(p.PDBs), func(b *PDB) bool { return b.Deleted })
}

func (p *Pod) mayBeEvicted() bool {
	pdbs := p.activePDBs()
	return p.isPending() && p.failing || len(pdbs) == 0 || len(pdbs) == 1 && pdbs[0].allows(p)
}
