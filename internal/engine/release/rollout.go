package release

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// RollingUpdate is the default type of strategy.
const RollingUpdate = "RollingUpdate"

// Strategy returns the workload's update strategy, or nil.
func (w *Workload) Strategy() *yamldoc.Node { return w.Spec().Get(w.Kind.StrategyKey) }

// Pace returns a field of the strategy's rollingUpdate, if it is written.
func (w *Workload) Pace(field string) (valuesschema.Amount, bool) {
	return AmountOf(w.Strategy().Get("rollingUpdate", field))
}

// Rolls reports whether the workload's strategy is a rolling update.
func (w *Workload) Rolls() bool {
	kind := w.Strategy().Get("type").Text()
	return kind == "" || kind == RollingUpdate
}

// Surges reports whether an upgrade starts a new pod while all the old ones run.
func (w *Workload) Surges() bool {
	surge, written := w.Pace("maxSurge")
	return w.Rolls() && (surge.Number > 0 || !written && w.Kind.SurgesByDefault)
}

// WaitsForSurge reports whether an upgrade stops no old pod until a new one is ready.
func (r *Release) WaitsForSurge(w *Workload) bool {
	if !w.Surges() || w.Kind.PerNode {
		return w.Surges()
	}
	unavailable, written := w.Pace("maxUnavailable")
	if !written {
		unavailable = valuesschema.Amount{Number: 25, Percent: true}
	}
	return unavailable.RoundDown(max(1, r.MinReplicas(w))) == 0
}

// RevisionsRepel returns the required terms that keep a new pod away from the old ones.
func (w *Workload) RevisionsRepel() []Term {
	return slices.DeleteFunc(w.RequiredAntiAffinity(), func(t Term) bool { return !t.SpansRevisions() })
}

// Deadlock says what keeps an upgrade from starting when no node is free, or returns "".
func (r *Release) Deadlock(w *Workload) string {
	switch {
	case !r.WaitsForSurge(w):
		return ""
	case len(w.HostPorts()) > 0:
		return "the host port " + w.HostPorts()[0]
	case len(w.RevisionsRepel()) > 0:
		return "its required anti-affinity"
	}
	return ""
}
