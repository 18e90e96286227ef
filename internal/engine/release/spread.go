package release

import "github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"

// Spread is one of a pod's topologySpreadConstraints.
type Spread struct{ *yamldoc.Node }

func (w *Workload) Spreads() []Spread {
	var spreads []Spread
	for _, node := range w.PodSpec().Get("topologySpreadConstraints").Items() {
		spreads = append(spreads, Spread{node})
	}
	return spreads
}

// Hard reports whether the scheduler must obey the constraint.
func (s Spread) Hard() bool { return s.Get("whenUnsatisfiable").Text() != "ScheduleAnyway" }

func (s Spread) TopologyKey() string { return s.Get("topologyKey").Text() }

func (s Spread) MaxSkew() int {
	skew, _ := s.Get("maxSkew").Int()
	return max(skew, 1)
}

func (s Spread) Selector() Selector { return LabelSelector(s.Get("labelSelector")) }

func (s Spread) Counts(w *Workload) bool { return s.Selector().Matches(w) }

// MayStallDrain reports whether a hard spread can leave replacements Pending before a drained node is
// empty, under a PDB that allows that many evictions. The scheduler goes on counting a cordoned node's
// domain, so the others may hold only maxSkew more pods than are left there.
func (s Spread) MayStallDrain(w *Workload, pods, evictions int) bool {
	return s.Hard() && s.Counts(w) && s.Get("nodeTaintsPolicy").Text() != "Honor" && pods > 2*evictions+s.MaxSkew()
}

// Scope returns the pods that the constraint counts for one of w's.
func (s Spread) Scope(w *Workload) Scope {
	return w.withOwnLabels(s.Selector(), s.Get("matchLabelKeys"), In).In(w.Namespace())
}

// CountsNode reports whether the node's domain and pods enter the skew, for one of w's pods.
func (s Spread) CountsNode(w *Workload, n *Node, cordoned bool) bool {
	return n.hasSpreadKeys(w) && (s.Get("nodeAffinityPolicy").Text() == "Ignore" || n.Selected(w)) &&
		(s.Get("nodeTaintsPolicy").Text() != "Honor" || tolerates(w, n.Taints...) && (!cordoned || w.ToleratesCordon()))
}
