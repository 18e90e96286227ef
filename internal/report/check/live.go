package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
)

// useSnapshot puts the release on the real nodes.
func (c *checker) useSnapshot(reshaped rules.Result) {
	snapshot := c.server.Snapshot
	if !snapshot.IsApplied {
		snapshot = c.upgraded(*snapshot, append(c.server.Stored, reshaped.Original)[0])
	}
	c.live, c.result.Unread = scheduler.New(snapshot), snapshot.Unread
	c.cluster.Nodes = new(len(c.live.Nodes))
	c.qualifies = snapshot.Namespace == "" && slices.ContainsFunc(c.live.Pods, func(p *scheduler.Pod) bool {
		return !release.SameNamespace(p.Namespace(), c.live.Pods[0].Namespace())
	})
}

// inScope reports whether a pod is among those that the user asks about. A release has those that its PDBs cover too.
func (c *checker) inScope(p *scheduler.Pod) bool {
	snapshot := c.server.Snapshot
	if snapshot.Release == "" {
		return release.SameNamespace(p.Namespace(), snapshot.Namespace)
	}
	return snapshot.IsOfRelease(p.Owner.Object) || slices.ContainsFunc(p.PDBs, func(b *scheduler.PDB) bool { return snapshot.IsOfRelease(b.Object) })
}

// workloadOf returns the release's workload for a live pod's, if it has one.
func (c *checker) workloadOf(owner *scheduler.Owner) []*release.Workload {
	if w := c.workloads.find(owner.Kind, owner.Name, owner.Namespace, c.server.NamespaceOf); w != nil {
		return []*release.Workload{w}
	}
	return nil
}

// whyUnschedulable says why one more pod of a workload would find no node, or returns "".
func (c *checker) whyUnschedulable(w *release.Workload) string {
	return c.live.WhyUnschedulable(newPod(w, c.server.NamespaceOf(w.Object), w.Name()))
}
