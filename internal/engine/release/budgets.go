package release

import (
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Budget is a PodDisruptionBudget.
type Budget struct{ *Object }

// Budgets returns the release's PodDisruptionBudgets.
func (r *Release) Budgets() []Budget {
	var budgets []Budget
	for _, o := range r.Objects("policy", "PodDisruptionBudget") {
		budgets = append(budgets, Budget{o})
	}
	return budgets
}

// OwnBudget returns the limits of the budget that an operator makes for the workload, if its resource gives any.
func (w *Workload) OwnBudget() (Budget, bool) {
	limits := w.Spec().Get(HostBudget)
	if w.Host == nil || limits.Get("enabled").Text() == "false" || !limits.Get("minAvailable").Exists() && !limits.Get("maxUnavailable").Exists() {
		return Budget{}, false
	}
	return Budget{StandIn(w.Host.Object, yamldoc.NewMap().With("spec", limits))}, true
}

// Scope returns the pods that the budget covers.
func (b Budget) Scope() Scope {
	selector := LabelSelector(b.Spec().Get("selector"))
	if len(selector.requirements) == 0 && b.APIVersion() == "policy/v1beta1" {
		return Scope{} // only since v1 does an empty selector cover all
	}
	return selector.In(b.Namespace())
}

// Evictions returns how many pods may be evicted at once when all of that many are ready.
func (b Budget) Evictions(pods int) int {
	if amount, ok := AmountOf(b.Spec().Get("maxUnavailable")); ok {
		return min(pods, amount.RoundUp(pods))
	}
	if amount, ok := AmountOf(b.Spec().Get("minAvailable")); ok {
		return max(0, pods-amount.RoundUp(pods))
	}
	return 0 // with no limit, the controller expects no pods and so allows nothing
}

// NeedsScale reports whether the budget counts through its pods' controllers, which fails for those that have no replicas.
func (b Budget) NeedsScale() bool {
	_, countsPods := b.Spec().Get("minAvailable").Int()
	return !countsPods
}

// AmountOf reads a field that holds a number or a percentage.
func AmountOf(node *yamldoc.Node) (valuesschema.Amount, bool) {
	if number, ok := node.Int(); ok {
		return valuesschema.Amount{Number: number}, true
	}
	return valuesschema.ParseAmount(node.Text())
}
