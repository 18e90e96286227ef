package release

// Selection is one place where the release selects pods.
type Selection struct {
	Scope
	By   *Object
	Role Role
	// Owner is set if By is a workload.
	Owner *Workload
	// Term is set if the role is Repels.
	Term *Term
}

// Role is what a selection does to the pods that it matches.
type Role int

// The roles that harm a pod which is matched by accident.
const (
	Repels Role = iota
	Owns
	SendsTraffic
	Budgets
)

// String names the selection for a message.
func (s Selection) String() string {
	if s.Role == Repels {
		return "the anti-affinity of " + s.By.String()
	}
	return s.By.String()
}

// Selections lists every anti-affinity term, and the selector of every workload, Service and budget.
func (r *Release) Selections() []Selection {
	var all []Selection
	for _, w := range r.Workloads {
		for _, term := range w.AntiAffinity() {
			all = append(all, Selection{term.Scope(), w.Anchor(), Repels, w, &term})
		}
		if w.Kind.KeepsPods() {
			all = append(all, Selection{Scope: w.Selector().In(w.Namespace()), By: w.Anchor(), Role: Owns, Owner: w})
		}
	}
	for _, service := range r.Services() {
		all = append(all, Selection{Scope: service.Scope(), By: service.Object, Role: SendsTraffic})
	}
	for _, budget := range r.Budgets() {
		all = append(all, Selection{Scope: budget.Scope(), By: budget.Object, Role: Budgets})
	}
	return all
}
