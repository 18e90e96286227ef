package scheduler

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// A filter says what keeps a pod off a node, or returns "".
type filter func(*Node) string

// place returns the first of the nodes that the pod fits on, or else why there is none.
func (c *Cluster) place(p *Pod, nodes []*Node, t *trial) (*Node, string) {
	if c.nodesUnread {
		if len(nodes) > 0 && !nodes[0].cordoned {
			return nodes[0], ""
		}
		return &Node{Node: &release.Node{}, free: release.Resources{}}, ""
	}
	filters := []filter{admissionFilter(p), c.volumeFilter(p), resourceFilter(p, t), c.exclusionFilter(p), c.affinityFilter(p), c.spreadFilter(p)}
	refusals := map[string]int{}
	for _, node := range nodes {
		refusal := ""
		for i := 0; i < len(filters) && refusal == ""; i++ {
			refusal = filters[i](node)
		}
		if refusal == "" {
			return node, ""
		}
		refusals[refusal]++
	}
	var reasons []string
	for _, refusal := range slices.Sorted(maps.Keys(refusals)) {
		reasons = append(reasons, refusal+" on "+spelling.Count(refusals[refusal], "node"))
	}
	return nil, strings.Join(reasons, ", ")
}

func admissionFilter(p *Pod) filter {
	pinnedTo := p.PodSpec().Get("nodeName").Text()
	mayReturn := p.ToleratesCordon()
	// The pods of one revision are alike, but for a DaemonSet's.
	revision := p.Labels()[release.Deployment.RevisionLabel] + p.Labels()[release.StatefulSet.RevisionLabel]
	if p.stays() || revision == "" {
		revision = p.Name()
	}
	if p.Owner.admitted == nil {
		p.Owner.admitted = map[admission]bool{}
	}
	return func(n *Node) string {
		admitted, known := p.Owner.admitted[admission{n, revision}]
		if !known {
			admitted = n.Name == pinnedTo || n.Admits(p.Workload)
			p.Owner.admitted[admission{n, revision}] = admitted
		}
		switch {
		case n.cordoned && !mayReturn && pinnedTo == "":
			return "the drain"
		case admitted:
			return ""
		case !n.Selected(p.Workload):
			return "its node selector or affinity"
		}
		return "a taint or a cordon"
	}
}

// resourceFilter leaves it to an optimistic trial to preempt pods of a lower priority.
func resourceFilter(p *Pod, t *trial) filter {
	lacks := func(free release.Resources) (lacking string) {
		for name, amount := range p.requests {
			if amount > 0 && amount > free[name] && (lacking == "" || name < lacking) {
				lacking = name
			}
		}
		return lacking
	}
	return func(n *Node) string {
		lacking := lacks(n.free)
		if lacking == "" || n.Allocatable == nil {
			return ""
		}
		freed := maps.Clone(n.free)
		for _, other := range n.pods {
			if other.priority < p.priority {
				freed.Add(other.requests, 1)
			}
		}
		if lacks(freed) == "" && p.PodSpec().Get("preemptionPolicy").Text() != "Never" && t.assumes("whether "+p.Owner.String()+" preempts other pods") {
			return ""
		}
		return "no free " + lacking
	}
}

// A conflict is a host port or a required anti-affinity term, with the pods whose domains it closes to another pod.
type conflict struct {
	release.Exclusion
	pods []*Pod
}

func (c *Cluster) conflictsOf(p *Pod) []*conflict {
	if p.conflicts != nil {
		return p.conflicts
	}
	p.conflicts = []*conflict{}
	for _, e := range p.Exclusions() {
		id := e.ID()
		if c.excluded[id] == nil {
			c.excluded[id] = &conflict{e, c.podsOf(c.index.Excluded(e))}
		}
		p.conflicts = append(p.conflicts, c.excluded[id])
	}
	for _, term := range c.terms {
		if term.Excludes(p.Workload) {
			p.conflicts = append(p.conflicts, term)
		}
	}
	return p.conflicts
}

func (c *Cluster) exclusionFilter(p *Pod) filter {
	groups := c.conflictsOf(p)
	taken := make([]map[string]bool, len(groups))
	for i, group := range groups {
		taken[i] = map[string]bool{}
		for _, other := range group.pods {
			if other.node != nil {
				taken[i][group.Domain(other.node.Node)] = true
			}
		}
	}
	return func(n *Node) string {
		for i, group := range groups {
			if domain := group.Domain(n.Node); domain != "" && taken[i][domain] {
				return group.String()
			}
		}
		return ""
	}
}

// running returns the pods in scope that have a node.
func (c *Cluster) running(scope release.Scope) []*Pod {
	return slices.DeleteFunc(c.podsOf(c.index.Select(scope)), func(p *Pod) bool { return p.node == nil })
}

// affinityFilter counts the pods that match all terms. The first pod of a group that seeks itself may go anywhere.
func (c *Cluster) affinityFilter(p *Pod) filter {
	terms := p.RequiredAffinity()
	matchesAll := func(w *release.Workload) bool {
		return !slices.ContainsFunc(terms, func(t release.Term) bool { return !t.Scope().Matches(w) })
	}
	var neighbours []*Pod
	if len(terms) > 0 {
		neighbours = slices.DeleteFunc(c.running(terms[0].Scope()), func(other *Pod) bool { return !matchesAll(other.Workload) })
	}
	isFirst := len(neighbours) == 0 && matchesAll(p.Workload)
	return func(n *Node) string {
		for _, term := range terms {
			domain, has := n.Labels[term.TopologyKey()]
			if !has || !isFirst && !slices.ContainsFunc(neighbours, func(other *Pod) bool { return other.node.Labels[term.TopologyKey()] == domain }) {
				return "required affinity"
			}
		}
		return ""
	}
}

func (c *Cluster) spreadFilter(p *Pod) filter {
	full := map[[2]string]bool{}
	spreads := slices.DeleteFunc(p.Spreads(), func(s release.Spread) bool { return !s.Hard() })
	for _, s := range spreads {
		key, counts := s.TopologyKey(), map[string]int{}
		counted := map[*Node]bool{}
		for _, n := range c.Nodes {
			if counted[n] = s.CountsNode(p.Workload, n.Node, n.cordoned); counted[n] {
				counts[n.Labels[key]] = 0
			}
		}
		scope := s.Scope(p.Workload)
		for _, other := range c.running(scope) {
			if counted[other.node] {
				counts[other.node.Labels[key]]++
			}
		}
		least := 0
		if wanted, _ := s.Get("minDomains").Int(); len(counts) >= max(wanted, 1) {
			least = slices.Min(slices.Collect(maps.Values(counts)))
		}
		for domain, count := range counts {
			if scope.Matches(p.Workload) {
				count++
			}
			full[[2]string{key, domain}] = full[[2]string{key, domain}] || count-least > s.MaxSkew()
		}
	}
	return func(n *Node) string {
		for _, s := range spreads {
			if full[[2]string{s.TopologyKey(), n.Labels[s.TopologyKey()]}] {
				return "a hard spread with maxSkew " + strconv.Itoa(s.MaxSkew())
			}
		}
		return ""
	}
}
