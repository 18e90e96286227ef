package scheduler

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Verdict says whether `kubectl drain` ends.
type Verdict string

// The verdicts.
const (
	Passes  Verdict = "passes"
	Blocks  Verdict = "blocks"
	Unknown Verdict = "unknown"
)

// Drain is what draining one node does while all the others stay as they are.
type Drain struct {
	Verdict Verdict
	// DependsOn is what would decide an unknown one.
	DependsOn string
	// Causes, once all are relaxed, let the node drain.
	Causes []Cause
}

const unreadyKubelet = "the node's kubelet, which is not ready to stop pods"

// trials is how many orders of evictions and placements are tried. Where they disagree, the verdict is unknown.
const trials = 48

// A trial is one way in which a drain could go.
type trial struct {
	drained *Node
	random  *rand.Rand
	// optimistic trials take the best for whatever is not modelled, and the others the worst.
	optimistic bool
	// dependsOn is the first such thing that came up.
	dependsOn string
	// orderMatters says that some pod could not be evicted at once, or is unready and may have gone only by luck.
	orderMatters bool
}

// assumes notes something that is not modelled, and reports whether this trial takes it to go well.
func (t *trial) assumes(dependsOn string) bool {
	t.dependsOn = cmp.Or(t.dependsOn, dependsOn)
	return t.optimistic
}

// Drain predicts a node's drain. Pods that are not in scope go whatever their PDBs say.
func (c *Cluster) Drain(node *Node, inScope func(*Pod) bool) Drain {
	passed, dependsOn, first := c.tryAll(node, inScope)
	drain := Drain{Verdict: Unknown, DependsOn: cmp.Or(dependsOn, "the order in which pods are evicted and scheduled")}
	switch {
	case first != nil && !passed:
		drain = Drain{Verdict: Blocks}
	case first != nil:
	case node.Unready && slices.ContainsFunc(node.pods, func(p *Pod) bool { return !p.stays() && inScope(p) }):
		drain.DependsOn = unreadyKubelet
	case node.dependsOn != "":
		drain.DependsOn = node.dependsOn
	default:
		return Drain{Verdict: Passes}
	}
	for ; first != nil; _, _, first = c.tryAll(node, inScope) {
		drain.Causes = relax(drain.Causes, *first)
	}
	for i, cause := range slices.Backward(drain.Causes) {
		drain.Causes[i].Relaxed, cause.PDB.Limits = cause.PDB.Limits, cause.limits
	}
	return drain
}

// tryAll reports whether any trial passes, and the cause of the first that does not.
func (c *Cluster) tryAll(node *Node, inScope func(*Pod) bool) (passed bool, dependsOn string, first *Cause) {
	for i := range uint64(trials) {
		t := &trial{drained: node, random: rand.New(rand.NewPCG(i, 0)), optimistic: i%2 == 1}
		cause := c.try(t, inScope)
		passed, dependsOn, first = passed || cause == nil, cmp.Or(dependsOn, t.dependsOn), cmp.Or(first, cause)
		if !t.orderMatters || passed && first != nil {
			break
		}
	}
	return passed, dependsOn, first
}

// try evicts all that it may, starts the replacements that fit, and repeats until neither gets further.
func (c *Cluster) try(t *trial, inScope func(*Pod) bool) *Cause {
	var waiting, pending []*Pod
	before := map[*Pod]placement{}
	for _, p := range c.Pods {
		switch {
		case p.ended && p.endedOn == t.drained:
			before[p], p.deleted = p.placement, true
		case p.node == t.drained && !p.stays():
			before[p], waiting = p.placement, append(waiting, p)
			t.orderMatters = t.orderMatters || !p.ready && len(p.PDBs) > 0
		case p.node == nil && !p.ended:
			before[p], pending = p.placement, append(pending, p)
		case p.failing && p.isPending() && len(p.PDBs) > 0 && t.optimistic:
			before[p], p.ready = p.placement, true
			t.dependsOn = cmp.Or(t.dependsOn, "whether "+p.String()+", which is starting, turns ready")
		}
	}
	t.drained.cordoned = true
	defer func() {
		t.drained.cordoned = false
		for p, was := range before {
			p.bind(was.node)
			p.placement = was
		}
	}()
	nodes, why := slices.Clone(c.Nodes), map[*Pod]string{}
	for progress := true; progress; {
		progress = false
		shuffle(t.random, waiting)
		waiting = slices.DeleteFunc(waiting, func(p *Pod) bool {
			if inScope(p) && !p.mayBeEvicted() {
				return false
			}
			p.bind(nil)
			if p.ready, p.moved, progress = false, true, true; p.Owner.is(release.Pod) {
				p.deleted = true
			} else {
				pending = append(pending, p)
			}
			return true
		})
		if len(waiting) == 0 {
			return nil
		}
		t.orderMatters = true
		shuffle(t.random, pending)
		pending = slices.DeleteFunc(pending, func(p *Pod) bool {
			if p.waitsForLowerOrdinal() {
				return false
			}
			shuffle(t.random, nodes)
			var node *Node
			if node, why[p] = c.place(p, nodes, t); node != nil {
				p.bind(node)
				dependsOn := c.unmodelled(p)
				p.ready, progress = p.turnsReady() && (dependsOn == "" || len(p.PDBs) == 0 || t.assumes(dependsOn)), true
			}
			return node != nil
		})
	}
	return causeOf(waiting[0], why)
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
