package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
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

// checkLiveRoom finds pods that have no node, and upgrades and hooks that would find none.
func checkLiveRoom(c *checker) {
	pending := map[*scheduler.Owner]int{}
	for _, p := range c.live.Pods {
		if p.Unschedulable != "" && c.inScope(p) {
			pending[p.Owner]++
		}
	}
	for _, p := range c.live.Pods {
		if count := pending[p.Owner]; count > 0 && p.Unschedulable != "" {
			delete(pending, p.Owner)
			found := finding.NoRoom.New(p.Owner.String(), "", p.Owner.Name, "has no node for "+spelling.Count(count, "pod")+": "+p.Unschedulable)
			c.report(issue{Finding: found, namespace: p.Namespace(), concerned: c.workloadOf(p.Owner)})
		}
	}
	obstacle := func(w *release.Workload) string {
		return c.live.Obstacle(newPod(w, c.server.NamespaceOf(w.Object), w.Name()))
	}
	for _, w := range c.release.Workloads {
		switch {
		case c.pods(w) == 0 || !c.waitsForSurge(w):
		case w.Kind.PerNode && c.release.Deadlock(w) != "":
			c.predict(Upgrade, Outcome{Blocks: w.Device() == "", DependsOn: w.Device()}, deadlock(w, c.release.Deadlock(w)))
		case !w.Kind.PerNode:
			why := obstacle(w)
			c.predict(Upgrade, Outcome{Blocks: why != ""}, deadlock(w, why))
		}
	}
	for _, hook := range c.release.Hooks {
		if stagesOf(hook) != nil && !hook.Kind.LongRunning() {
			why := obstacle(hook)
			c.reportHook(hook, "", nil, Outcome{Blocks: why != ""}, "stays Pending: "+why)
		}
	}
}

// checkLivePDBs finds those that select no pod, not even of a workload that is scaled to zero.
func checkLivePDBs(c *checker) {
	snapshot := c.server.Snapshot
	for _, b := range c.live.PDBs {
		asked := snapshot.IsOfRelease(b.Object) || snapshot.Release == "" && release.SameNamespace(b.Namespace(), snapshot.Namespace)
		if asked && len(b.Pods) == 0 && len(slices.Collect(c.release.Select(b.Scope()))) == 0 && (snapshot.IsApplied || !c.mayHaveOperatorPods()) {
			c.report(aboutObject(finding.PDBSelectsNothing, b.Object, "spec.selector", nil))
		}
	}
}
