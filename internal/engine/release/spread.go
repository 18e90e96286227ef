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

func (s Spread) Counts(w *Workload) bool { return LabelSelector(s.Get("labelSelector")).Matches(w) }
