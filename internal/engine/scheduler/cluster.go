// Package scheduler predicts what Kubernetes does with the pods on known nodes: where a new one fits, and
// whether a drain ends.
package scheduler

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Cluster is a working copy of nodes, pods and PDBs. Its methods leave it as they found it.
type Cluster struct {
	Nodes []*Node
	Pods  []*Pod
	PDBs  []*PDB

	index *release.Release
	podOf map[*release.Workload]*Pod
	// named holds the objects other than pods.
	named  map[objectKey]*release.Object
	owners map[objectKey]*Owner
	// claimUsers holds the pods that mount each bound PVC.
	claimUsers map[*release.Object][]*Pod
	// terms holds each distinct required anti-affinity term, with the pods that have it.
	terms []*conflict
	// excluded caches the pods that an exclusion matches, by its ID.
	excluded map[string]*conflict
	// priorities holds that of each PriorityClass that a live pod has.
	priorities map[string]int
	// With nodesUnread, the nodes are known only by the names that the pods give.
	nodesUnread, podsUnread bool
}

type objectKey struct{ kind, namespace, name string }

// Node is a node with what is left of it.
type Node struct {
	*release.Node
	free release.Resources
	pods []*Pod
	// cordoned is true while a trial drains it.
	cordoned bool
	// dependsOn is why a drain may hang whatever the PDBs allow.
	dependsOn string
}

// New reads live objects, which it may edit. Pods that have no node yet are given one where they fit.
func New(snapshot *release.Snapshot) *Cluster {
	c := &Cluster{
		podOf: map[*release.Workload]*Pod{}, named: map[objectKey]*release.Object{}, owners: map[objectKey]*Owner{},
		claimUsers: map[*release.Object][]*Pod{}, excluded: map[string]*conflict{}, priorities: map[string]int{},
	}
	nodes := map[string]*Node{}
	addNode := func(node *release.Node, listed bool) {
		nodes[node.Name] = &Node{Node: node, free: release.Resources{}}
		nodes[node.Name].free.Add(node.Allocatable, 1)
		if listed {
			c.Nodes = append(c.Nodes, nodes[node.Name])
		}
	}
	var pods []*release.Object
	for _, o := range snapshot.Objects {
		switch o.Kind() {
		case "Node":
			addNode(release.NodeOf(o.Node), true)
		case "Pod":
			pods = append(pods, o)
		default:
			c.named[objectKey{o.Kind(), o.Namespace(), o.Name()}] = o
		}
	}
	c.nodesUnread, c.podsUnread = slices.Contains(snapshot.Unread, "nodes"), slices.Contains(snapshot.Unread, "pods")
	c.index = release.Assemble(pods)
	for _, w := range c.index.Workloads {
		name := w.PodSpec().Get("nodeName").Text()
		if name != "" && nodes[name] == nil {
			addNode(&release.Node{Name: name}, c.nodesUnread) // Otherwise the node has been deleted.
		}
		c.addPod(w, nodes[name])
	}
	slices.SortFunc(c.Nodes, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	c.groupTerms()
	for _, o := range snapshot.Objects {
		if o.Kind() == "PodDisruptionBudget" {
			c.addPDB(release.PDB{Object: o})
		}
	}
	c.placePending()
	return c
}

// podsOf returns the pods for what the index yields, less those that are terminating.
func (c *Cluster) podsOf(indexed iter.Seq[*release.Workload]) (pods []*Pod) {
	for w := range indexed {
		if p := c.podOf[w]; p != nil {
			pods = append(pods, p)
		}
	}
	return pods
}

func (c *Cluster) groupTerms() {
	byID := map[string]*conflict{}
	for _, p := range c.Pods {
		for _, e := range p.Exclusions() {
			if e.Term == nil {
				continue
			}
			id := e.ID()
			if byID[id] == nil {
				byID[id] = &conflict{Exclusion: e}
				c.terms = append(c.terms, byID[id])
			}
			byID[id].pods = append(byID[id].pods, p)
		}
	}
}

// placePending keeps a workload's pods apart where it can, as the scheduler does, but prefers a pod's nominated node.
func (c *Cluster) placePending() {
	pending := slices.DeleteFunc(slices.Clone(c.Pods), func(p *Pod) bool { return p.node != nil || p.ended })
	type site struct {
		owner *Owner
		node  *Node
	}
	siblings := map[site]int{}
	for _, p := range c.Pods {
		siblings[site{p.Owner, p.node}]++
	}
	for placed := true; placed; {
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(p *Pod) bool {
			nominated := p.Workload.Node.Get("status", "nominatedNodeName").Text()
			rank := func(n *Node) int {
				if n.Name == nominated {
					return -1
				}
				return siblings[site{p.Owner, n}]
			}
			nodes := slices.SortedStableFunc(slices.Values(c.Nodes), func(a, b *Node) int { return cmp.Or(rank(a)-rank(b), len(a.pods)-len(b.pods)) })
			node, why := c.place(p, nodes, &trial{optimistic: true})
			// A live pod that may be pending for a cause that is not modelled is left to the trials.
			if p.Unschedulable = why; node != nil && (!p.isPending() || c.unmodelled(p) == "") {
				p.bind(node)
				p.ready = p.turnsReady()
				siblings[site{p.Owner, node}]++
			}
			return node != nil
		})
		placed = len(pending) < before // One of them may be what another's affinity needs.
	}
}

// WhyUnschedulable says why one more pod would find no node, or returns "" if it finds one or that is not known.
func (c *Cluster) WhyUnschedulable(pod *release.Object) string {
	w := release.Assemble([]*release.Object{pod}).Workloads[0]
	_, why := c.place(c.newPod(w, &Owner{}), c.Nodes, &trial{optimistic: true})
	return why
}
