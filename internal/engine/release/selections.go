package release

import "iter"

// Selection is one place where the release selects pods.
type Selection struct {
	Scope
	By   *Object
	Role Role
	// Owner is set if By is a workload.
	Owner *Workload
}

// Role is what a selection does to the pods that it matches.
type Role int

// The roles that harm a pod which is matched by accident.
const (
	ByAntiAffinity Role = iota
	ByWorkload
	ByService
	ByPDB
)

// String names the selection for a message.
func (s Selection) String() string {
	if s.Role == ByAntiAffinity {
		return "the anti-affinity of " + s.By.String()
	}
	return s.By.String()
}

// Selections yields every anti-affinity term, and the selector of every workload, Service and PDB.
func (r *Release) Selections() iter.Seq[Selection] {
	return func(yield func(Selection) bool) {
		more := true
		add := func(s Selection) { more = more && yield(s) }
		for _, w := range r.Workloads {
			for _, term := range w.AntiAffinity() {
				add(Selection{term.Scope(), w.Resource(), ByAntiAffinity, w})
			}
			if w.Kind.LongRunning() {
				add(Selection{w.Selector().In(w.Namespace()), w.Resource(), ByWorkload, w})
			}
		}
		for _, service := range r.Services() {
			add(Selection{Scope: service.Scope(), By: service.Object, Role: ByService})
		}
		for _, pdb := range r.PDBs() {
			add(Selection{Scope: pdb.Scope(), By: pdb.Object, Role: ByPDB})
		}
	}
}
