package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Node is what decides whether a pod may run on a node.
type Node struct {
	Name   string
	Labels map[string]string
	Taints []Taint
	// Allocatable is nil if it is not known.
	Allocatable Resources
	Unready     bool
}

// NodeOf reads a live node.
func NodeOf(live *yamldoc.Node) *Node {
	node := &Node{Name: live.Get("metadata", "name").Text(), Labels: live.Get("metadata", "labels").StringMap()}
	node.Unready = HasCondition(live, "Ready", "False") || HasCondition(live, "Ready", "Unknown")
	if allocatable := live.Get("status", "allocatable"); allocatable.Len() > 0 {
		node.Allocatable = readResources(allocatable)
	}
	for _, taint := range live.Get("spec", "taints").Items() {
		node.Taints = append(node.Taints, Taint{taint.Get("key").Text(), taint.Get("value").Text(), taint.Get("effect").Text()})
	}
	if live.Get("spec", "unschedulable").IsTrue() && !slices.Contains(node.Taints, CordonTaint) { // The taint follows a moment later.
		node.Taints = append(node.Taints, CordonTaint)
	}
	return node
}

// Taint is one of a node's taints.
type Taint struct{ Key, Value, Effect string }

// Transient reports whether Kubernetes itself sets and removes the taint, as for a cordon or an unready node.
func (t Taint) Transient() bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") }

func (t Taint) ToleratedBy(toleration *yamldoc.Node) bool {
	return cmp.Or(toleration.Get("effect").Text(), t.Effect) == t.Effect && cmp.Or(toleration.Get("key").Text(), t.Key) == t.Key &&
		(toleration.Get("operator").Text() == "Exists" || toleration.Get("value").Text() == t.Value)
}

// CordonTaint is on a node that is being drained.
var CordonTaint = Taint{Key: "node.kubernetes.io/unschedulable", Effect: "NoSchedule"}

// Admits reports whether the workload's pods could be scheduled to the node now, if it had room.
func (n *Node) Admits(w *Workload) bool { return n.admits(w, func(Taint) bool { return false }) }

// Eligible is Admits once the node is ready and uncordoned.
func (n *Node) Eligible(w *Workload) bool { return n.admits(w, Taint.Transient) }

func (n *Node) admits(w *Workload, ignored func(Taint) bool) bool {
	return tolerates(w, slices.DeleteFunc(slices.Clone(n.Taints), ignored)...) && n.hasSpreadKeys(w) && n.Selected(w)
}

func tolerates(w *Workload, taints ...Taint) bool {
	return !slices.ContainsFunc(taints, func(taint Taint) bool {
		return taint.Effect != "PreferNoSchedule" && !slices.ContainsFunc(w.PodSpec().Get("tolerations").Items(), taint.ToleratedBy)
	})
}

// ToleratesCordon reports whether the pods may return to a node that is being drained.
func (w *Workload) ToleratesCordon() bool { return tolerates(w, CordonTaint) }

func (n *Node) hasSpreadKeys(w *Workload) bool {
	return !slices.ContainsFunc(w.Spreads(), func(s Spread) bool { return s.Hard() && n.Labels[s.TopologyKey()] == "" })
}

// Selected reports whether the pod's node name, node selector and node affinity take the node.
func (n *Node) Selected(w *Workload) bool {
	pod := w.PodSpec()
	return cmp.Or(pod.Get("nodeName").Text(), n.Name) == n.Name && allAllow(MapSelector(pod.Get("nodeSelector")).requirements, n.Labels) &&
		n.Matches(pod.Get("affinity", "nodeAffinity", RequiredTerms))
}

// Matches tests a NodeSelector, which may be absent.
func (n *Node) Matches(selector *yamldoc.Node) bool {
	return !selector.Exists() || slices.ContainsFunc(selector.Get("nodeSelectorTerms").Items(), n.matchesTerm)
}

// matchesTerm tests a NodeSelectorTerm. An empty one matches no node.
func (n *Node) matchesTerm(term *yamldoc.Node) bool {
	labels, fields := readRequirements(term.Get("matchExpressions")), readRequirements(term.Get("matchFields"))
	return len(labels)+len(fields) > 0 && allAllow(labels, n.Labels) && allAllow(fields, map[string]string{"metadata.name": n.Name})
}

func allAllow(requirements []Requirement, labels map[string]string) bool {
	return !slices.ContainsFunc(requirements, func(r Requirement) bool {
		value, exists := labels[r.Key]
		return !r.allows(value, exists)
	})
}
