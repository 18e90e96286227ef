package release

import (
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// PDB is a PodDisruptionBudget.
type PDB struct{ *Object }

func (r *Release) PDBs() []PDB {
	var pdbs []PDB
	for _, o := range r.Objects("policy", "PodDisruptionBudget") {
		pdbs = append(pdbs, PDB{o})
	}
	return pdbs
}

func (b PDB) Scope() Scope {
	selector := LabelSelector(b.Spec().Get("selector"))
	if len(selector.requirements) == 0 && b.APIVersion() == "policy/v1beta1" {
		return Scope{} // only since v1 does an empty selector cover all
	}
	return selector.In(b.Namespace())
}

// Limit returns maxUnavailable or minAvailable, or "" if it has neither.
func (b PDB) Limit() (field string, amount valuesschema.Amount) {
	for _, field := range []string{"maxUnavailable", "minAvailable"} {
		if amount, ok := AmountOf(b.Spec().Get(field)); ok {
			return field, amount
		}
	}
	return "", amount
}

// DisruptionsAllowed returns how many pods may be evicted at once when all of that many are ready.
func (b PDB) DisruptionsAllowed(pods int) int { return max(0, pods-b.DesiredHealthy(pods)) }

// DesiredHealthy returns how many of that many replicas must stay ready.
func (b PDB) DesiredHealthy(replicas int) int {
	field, amount := b.Limit()
	if field == "minAvailable" {
		return amount.RoundUp(replicas)
	}
	return max(0, replicas-amount.RoundUp(replicas)) // with no limit, the controller allows nothing
}

// NeedsScale reports whether the PDB counts through its pods' controllers, which fails for those that have no replicas.
func (b PDB) NeedsScale() bool {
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

// HookPDBs returns the PDBs that are hooks, and that stay in the cluster once they have run.
func (r *Release) HookPDBs() (pdbs []PDB) {
	for _, o := range r.Parsed() {
		if o.Kind() == "PodDisruptionBudget" && o.RunsOnInstallOrUpgrade() && !o.deletedOnSuccess() {
			pdbs = append(pdbs, PDB{o})
		}
	}
	return pdbs
}
