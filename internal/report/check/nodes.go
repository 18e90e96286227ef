package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Node says whether one node drains, while the others stay as they are.
type Node struct {
	Name      string            `json:"name"`
	Drain     scheduler.Verdict `json:"drain"`
	DependsOn string            `json:"dependsOn,omitempty"`
	Causes    []Cause           `json:"causes"`
}

// Cause is a PDB that holds a workload's pods on a node.
type Cause struct {
	ID        string `json:"id"`
	Object    string `json:"object"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	Release   string `json:"release,omitempty"`
	// Remedy is a command. It is the same for every node, so that none undoes another.
	Remedy string `json:"remedy"`
}

// checkLiveDrains reports each PDB once, however many nodes it blocks.
func checkLiveDrains(c *checker) {
	type blocker struct {
		scheduler.Cause
		nodes   []string
		certain bool
	}
	unread := ""
	if slices.Contains(c.result.Unread, "poddisruptionbudgets") {
		unread = "PodDisruptionBudgets"
	} else if slices.Contains(c.result.Unread, "pods") && len(c.live.Pods) == 0 { // Otherwise the namespace's own were read.
		unread = "pods"
	}
	var blockers []*blocker
	byPDB, drains := map[*scheduler.PDB]*blocker{}, make([]scheduler.Drain, len(c.live.Nodes))
	for i, node := range c.live.Nodes {
		drains[i] = c.live.Drain(node, c.inScope)
		if unread != "" && drains[i].Verdict == scheduler.Passes {
			drains[i] = scheduler.Drain{Verdict: scheduler.Unknown, DependsOn: "the " + unread + ", which could not be read"}
		}
		for _, cause := range drains[i].Causes {
			b := byPDB[cause.PDB]
			if b == nil {
				b = &blocker{Cause: cause}
				byPDB[cause.PDB], blockers = b, append(blockers, b)
			}
			b.Relaxed, b.nodes, b.certain = b.Relaxed.Loosest(cause.Relaxed), append(b.nodes, node.Name), b.certain || drains[i].Verdict == scheduler.Blocks
		}
	}
	for _, b := range blockers {
		found, verb := c.describeCause(b.Cause), "may hold"
		if found.Severity = finding.Warning; b.certain {
			found.Severity, verb = finding.Error, "holds"
		}
		found.Message += fmt.Sprintf(". It %s %s on %s", verb, b.Pod.Owner, spelling.List(b.nodes))
		found.Remedy = remedyFor(b.Cause)
		c.report(found)
	}
	c.result.Nodes = []Node{}
	relaxed := func(b *scheduler.PDB) scheduler.Limits {
		if byPDB[b] == nil {
			return b.Limits
		}
		return byPDB[b].Relaxed
	}
	for i, drain := range drains {
		node := Node{c.live.Nodes[i].Name, drain.Verdict, drain.DependsOn, []Cause{}}
		for _, cause := range drain.Causes {
			node.Causes = append(node.Causes, Cause{
				c.describeCause(cause).ID, cause.PDB.String(), cause.PDB.Namespace(), cause.Pod.Owner.String(), releaseBehind(cause), command(cause.PDB, relaxed),
			})
		}
		c.result.Nodes = append(c.result.Nodes, node)
	}
}

func releaseBehind(cause scheduler.Cause) string {
	name, _ := release.ReleaseOf(cause.PDB.Object)
	if name == "" {
		name, _ = release.ReleaseOf(cause.Pod.Owner.Object)
	}
	return name
}

func (c *checker) describeCause(cause scheduler.Cause) issue {
	about := func(d *finding.Declaration, field string, args ...any) issue {
		return aboutObject(d, cause.PDB.Object, field, c.workloadOf(cause.Pod.Owner), args...)
	}
	switch {
	case cause.Overlaps != nil:
		return about(finding.PDBOverlap, "spec.selector", cause.Pod.Owner, cause.Overlaps)
	case cause.Unscalable != nil:
		return about(finding.PDBWrongPods, "spec.selector", cause.Unscalable, "which have no replica count, so it refuses every eviction")
	case cause.PDB.Stale:
		return about(finding.PDBBlocksDrain, "status", "a status that is out of date")
	case cause.Stranded != nil:
		return about(finding.DrainStalls, "spec", fmt.Sprintf("a pod of %s finds no node: %s", cause.Stranded.Owner, cause.NoNode))
	}
	key, limit := describeLimit(cause.PDB.PDB, max(cause.PDB.Expected, len(cause.PDB.Pods)))
	return about(finding.PDBBlocksDrain, "spec"+key, fmt.Sprintf("%s, %d ready", limit, cause.PDB.Ready()))
}
