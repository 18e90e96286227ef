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

// RollingUpdateField returns a field of the strategy's rollingUpdate, if it is written.
func (w *Workload) RollingUpdateField(field string) (valuesschema.Amount, bool) {
	return AmountOf(w.Strategy().Get("rollingUpdate", field))
}

func (w *Workload) Rolls() bool {
	kind := w.Strategy().Get("type").Text()
	return kind == "" || kind == RollingUpdate
}

// Surges reports whether an upgrade starts a new pod while all the old ones run.
func (w *Workload) Surges() bool {
	surge, written := w.RollingUpdateField("maxSurge")
	return w.Rolls() && (surge.Number > 0 || !written && w.Kind.SurgesByDefault)
}

// Recreates reports whether an upgrade stops all of a Deployment's pods first.
func (w *Workload) Recreates() bool {
	return w.Strategy().Get("type").Text() == Deployment.OtherStrategy
}

// StopsAllAtOnce reports whether an upgrade of a Deployment that can have several pods may leave it none.
func (r *Release) StopsAllAtOnce(w *Workload) bool {
	unavailable, _ := w.RollingUpdateField("maxUnavailable")
	pods := max(2, r.MinReplicas(w))
	return w.Recreates() || w.Kind.SurgesByDefault && unavailable.RoundDown(pods) >= pods
}

// WaitsForSurge reports whether an upgrade stops no old pod until a new one is ready.
func (r *Release) WaitsForSurge(w *Workload) bool {
	if !w.Surges() || w.Kind.PerNode {
		return w.Surges()
	}
	return w.MaxUnavailable(max(1, r.MinReplicas(w))) == 0
}

// MaxUnavailable returns how many of its pods a rolling update may have missing. It is 0 for another strategy.
func (w *Workload) MaxUnavailable(pods int) int {
	unavailable, written := w.RollingUpdateField("maxUnavailable")
	switch {
	case !w.Rolls():
		return 0
	case !written && w.Kind.SurgesByDefault:
		return valuesschema.Amount{Number: 25, Percent: true}.RoundDown(pods)
	case !written:
		return 1
	case w.Kind.PerNode:
		return unavailable.RoundUp(pods)
	}
	return unavailable.RoundDown(pods)
}

// TermsAcrossRevisions returns the required terms that keep a new pod away from the old ones.
func (w *Workload) TermsAcrossRevisions() []Term {
	return slices.DeleteFunc(w.RequiredAntiAffinity(), func(t Term) bool { return !t.SpansRevisions() })
}

// Deadlock says what keeps an upgrade from starting when no node is free, or returns "".
func (r *Release) Deadlock(w *Workload) string {
	exclusions := w.Exclusions()
	switch i := slices.IndexFunc(exclusions, Exclusion.SpansRevisions); {
	case !r.WaitsForSurge(w) || i < 0 && w.Device() == "":
		return ""
	case i < 0:
		return "its " + w.Device()
	case exclusions[i].Term != nil:
		return "its " + exclusions[i].String()
	default:
		return exclusions[i].String()
	}
}
