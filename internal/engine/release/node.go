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
	pod := w.PodSpec()
	for _, taint := range n.Taints {
		if taint.Effect != "PreferNoSchedule" && !ignored(taint) && !slices.ContainsFunc(pod.Get("tolerations").Items(), taint.ToleratedBy) {
			return false
		}
	}
	if slices.ContainsFunc(w.Spreads(), func(s Spread) bool { return s.Hard() && n.Labels[s.TopologyKey()] == "" }) {
		return false
	}
	required := pod.Get("affinity", "nodeAffinity", RequiredTerms)
	return cmp.Or(pod.Get("nodeName").Text(), n.Name) == n.Name && allAllow(MapSelector(pod.Get("nodeSelector")).requirements, n.Labels) &&
		(!required.Exists() || slices.ContainsFunc(required.Get("nodeSelectorTerms").Items(), n.matches))
}

// matches tests a NodeSelectorTerm. An empty one matches no node.
func (n *Node) matches(term *yamldoc.Node) bool {
	labels, fields := readRequirements(term.Get("matchExpressions")), readRequirements(term.Get("matchFields"))
	return len(labels)+len(fields) > 0 && allAllow(labels, n.Labels) && allAllow(fields, map[string]string{"metadata.name": n.Name})
}

func allAllow(requirements []Requirement, labels map[string]string) bool {
	return !slices.ContainsFunc(requirements, func(r Requirement) bool {
		value, exists := labels[r.Key]
		return !r.allows(value, exists)
	})
}
