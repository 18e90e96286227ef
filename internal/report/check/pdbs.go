package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// coverage is the pods under one PDB.
type coverage struct {
	release.PDB
	// evicted are the workloads whose pods a drain evicts. It leaves a DaemonSet's.
	evicted []*release.Workload
	// unscalable are the DaemonSets and Jobs.
	unscalable []*release.Workload
	// pods counts those that run.
	pods int
	// exact is false if there may be more.
	exact bool
}

// checkPDBs finds PDBs that protect nothing, or that stop a drain.
func checkPDBs(c *checker) {
	firstPDB, coverages := map[*release.Workload]release.PDB{}, release.NewMemo[*coverage](c.release)
	for _, pdb := range c.release.PDBs() {
		scope, limit := pdb.Scope(), fmt.Sprint(pdb.NeedsScale(), " ", fmt.Sprint(pdb.Limit()))
		cover := coverages.GetVariant(scope, limit, func() *coverage { return c.coverage(pdb) })
		if cover == nil {
			if !c.mayHaveOperatorPods() {
				c.report(aboutObject(finding.PDBSelectsNothing, pdb.Object, "spec.selector", nil))
			}
			continue
		}
		// PDBs for single pods of a StatefulSet neither overlap nor count all of its replicas.
		if scope.SelectsOrdinals() {
			continue
		}
		c.judgeOnce(pdb.Object, scope, limit, func() {
			c.checkUnscalable(*cover)
			c.checkEvictions(*cover)
		})
		overlapped := false
		for _, w := range cover.evicted {
			if first, taken := firstPDB[w]; !taken {
				firstPDB[w] = pdb
			} else if !overlapped {
				overlapped = true
				c.predict(Drain, blocked, aboutObject(finding.PDBOverlap, pdb.Object, "spec.selector", []*release.Workload{w}, w, first))
			}
			if cover.PDB != pdb { // It is an earlier one's, which has taken the rest too.
				break
			}
		}
	}
}

// coverage returns nil if the PDB selects no regular workload.
func (c *checker) coverage(pdb release.PDB) *coverage {
	scope := pdb.Scope()
	covered := slices.Collect(c.release.Select(scope))
	if len(covered) == 0 {
		return nil
	}
	cover := &coverage{PDB: pdb, exact: true}
	for _, w := range slices.AppendSeq(covered, c.release.SelectHooks(scope)) {
		cover.pods += c.pods(w)
		switch {
		case w.Kind == release.Pod:
			cover.exact = cover.exact && w.Hook != ""
		case w.Hook != "":
			if pdb.NeedsScale() && w.KeepsCompletedPods() && (len(stagesOf(w)) > 0 || w.RunsOn("pre-install")) {
				cover.unscalable = append(cover.unscalable, w)
			}
		case w.Kind.PerNode || !w.Kind.LongRunning():
			cover.unscalable = append(cover.unscalable, w)
			cover.exact = cover.exact && (!w.Kind.PerNode || c.cluster.Nodes != nil && onEveryNode(w))
		case c.pods(w) > 0:
			cover.evicted = append(cover.evicted, w)
			cover.exact = cover.exact && w.ReplicasKnown()
		}
	}
	return cover
}

func (c *checker) checkUnscalable(cover coverage) {
	if len(cover.unscalable) == 0 {
		return
	}
	report := func(effect string) issue {
		return aboutObject(finding.PDBWrongPods, cover.Object, "spec.selector", slices.Concat(cover.evicted, cover.unscalable), names(cover.unscalable), effect)
	}
	lasts := func(w *release.Workload) bool { return w.Kind.PerNode || w.KeepsCompletedPods() }
	switch {
	case len(cover.evicted) == 0 && slices.ContainsFunc(cover.unscalable, func(w *release.Workload) bool { return w.Kind.PerNode }):
		c.report(report("which a drain does not evict"))
	case len(cover.evicted) == 0:
		c.report(report("so a drain may have to wait until they finish"))
	case !cover.NeedsScale():
		c.report(report("which count as available in place of those of " + names(cover.evicted)))
	case slices.ContainsFunc(cover.unscalable, lasts):
		c.predict(Drain, blocked, report("so it refuses to evict those of "+names(cover.evicted)))
	default:
		c.report(report("so while they exist it refuses to evict those of " + names(cover.evicted)))
	}
}

func (c *checker) checkEvictions(cover coverage) {
	if len(cover.evicted) == 0 || !cover.exact {
		return
	}
	if evictions := cover.DisruptionsAllowed(cover.pods); evictions > 0 {
		c.checkDrain(cover, evictions)
		return
	}
	key, limit := describeLimit(cover.PDB, cover.pods)
	if autoscaler := c.release.Autoscaler(cover.evicted[0]); autoscaler != nil && key != "" {
		limit += " at the minimum of " + autoscaler.String()
	}
	c.predict(Drain, blocked, aboutObject(finding.PDBBlocksDrain, cover.Object, "spec"+key, cover.evicted, limit))
}

// checkInlinePDBs finds a custom resource whose operator will make a PDB that allows no eviction.
func checkInlinePDBs(c *checker) {
	for _, w := range c.release.Workloads {
		if pdb, has := w.InlinePDB(); has && w.Kind.Replicated() && w.ReplicasKnown() && c.pods(w) > 0 && pdb.DisruptionsAllowed(c.pods(w)) == 0 {
			key, limit := describeLimit(pdb, c.pods(w))
			c.predict(Drain, blocked, about(finding.PDBBlocksDrain, w, "spec."+release.InlinePDB+key, limit))
		}
	}
}

// describeLimit returns the PDB's field after a dot, or "" if it has none, and a phrase for it.
func describeLimit(pdb release.PDB, pods int) (field, phrase string) {
	if key, amount := pdb.Limit(); key != "" {
		return "." + key, key + " " + amount.String() + " and " + spelling.Count(pods, "pod")
	}
	return "", "neither minAvailable nor maxUnavailable"
}

// checkLivePDBs finds PDBs that select no pod, not even of a workload that is scaled to zero.
func checkLivePDBs(c *checker) {
	snapshot := c.server.Snapshot
	for _, b := range c.live.PDBs {
		asked := snapshot.IsOfRelease(b.Object) || snapshot.Release == "" && release.SameNamespace(b.Namespace(), snapshot.Namespace)
		if asked && len(b.Pods) == 0 && len(slices.Collect(c.release.Select(b.Scope()))) == 0 && (snapshot.IsApplied || !c.mayHaveOperatorPods()) {
			c.report(aboutObject(finding.PDBSelectsNothing, b.Object, "spec.selector", nil))
		}
	}
}
