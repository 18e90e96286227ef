package release

import (
	"iter"
	"slices"
)

// Memo remembers what was worked out about the pods in a scope. Thousands of objects may share one selector,
// and a pass over its pods for each of them would be quadratic. It forgets a scope when a label that it reads changes.
type Memo[T any] struct {
	pods  *podIndex
	known map[memoKey]T
}

type memoKey struct {
	scope, variant string
	labelEdits     int
}

// fewPods is how many workloads cost less to try again than to remember.
const fewPods = 2

// NewMemo returns an empty one.
func NewMemo[T any](r *Release) Memo[T] { return Memo[T]{&r.pods, map[memoKey]T{}} }

// Get returns what compute does, or did for an equal scope. Calling compute again must do no harm.
func (m Memo[T]) Get(scope Scope, compute func() T) T { return m.GetVariant(scope, "", compute) }

// GetVariant is Get for a result that also depends on what variant spells out.
func (m Memo[T]) GetVariant(scope Scope, variant string, compute func() T) T {
	if count(m.pods.candidates(scope)) <= fewPods {
		return compute()
	}
	key := memoKey{scope: scope.ID(), variant: variant}
	for _, requirement := range scope.requirements {
		key.labelEdits += m.pods.labelEdits[requirement.Key]
	}
	value, known := m.known[key]
	if !known {
		value = compute()
		m.known[key] = value
	}
	return value
}

// Subset is some of the workloads and hooks. Selecting among them does not pass over the others each time.
type Subset struct {
	includes func(*Workload) bool
	members  Memo[[]*Workload]
}

// Subset returns those that includes accepts.
func (r *Release) Subset(includes func(*Workload) bool) Subset {
	return Subset{includes, NewMemo[[]*Workload](r)}
}

// Select yields the members whose pods are in scope.
func (s Subset) Select(scope Scope) iter.Seq[*Workload] {
	wider := scope.WithoutNegations() // Scopes often differ only in whom they leave out.
	members := s.members.Get(wider, func() []*Workload {
		return slices.Collect(matching(s.members.pods.candidates(wider), func(w *Workload) bool { return s.includes(w) && wider.Matches(w) }))
	})
	return matching([][]*Workload{members}, scope.Matches)
}
