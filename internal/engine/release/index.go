package release

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// podIndex finds the workloads that have a label, so that a selector is tried
// on those few rather than on all.
type podIndex struct {
	all         []*Workload
	byLabel     map[label][]*Workload
	byKey       map[string][]*Workload
	byNamespace map[string][]*Workload
	byPort      map[string][]*Workload
	// unindexed holds the keys of the labels that controllers add.
	unindexed map[string]bool
	// byStandIn finds a workload by the value that stands for those. It is built on demand.
	byStandIn map[string][]*Workload
	// labelEdits counts the changes to each key since the index was built.
	labelEdits   map[string]int
	tests, hooks Subset
}

type label struct{ key, value string }

// IndexPods must run once pod templates are final, and before Select.
// After it, labels change through SetPodLabel and DeletePodLabels.
func (r *Release) IndexPods() {
	r.Workloads = slices.DeleteFunc(r.Workloads, func(w *Workload) bool { return w.Resource().removed })
	r.pods = podIndex{all: slices.Concat(r.Workloads, r.Hooks), byLabel: map[label][]*Workload{}, byKey: map[string][]*Workload{}}
	r.pods.unindexed, r.pods.byNamespace, r.pods.byPort = map[string]bool{}, map[string][]*Workload{}, map[string][]*Workload{}
	r.pods.labelEdits, r.pods.tests = map[string]int{}, r.Subset((*Workload).IsTestPod)
	r.pods.hooks = r.Subset(func(w *Workload) bool { return w.Hook != "" && !w.Kind.LongRunning() })
	for _, kind := range kinds {
		for _, key := range append([]string{kind.RevisionLabel, kind.ExclusiveLabel}, kind.OtherLabels...) {
			r.pods.unindexed[key] = true
		}
	}
	for _, w := range r.pods.all {
		r.pods.unindexed[w.RevisionLabel()] = true
		r.pods.byNamespace[w.Namespace()] = append(r.pods.byNamespace[w.Namespace()], w)
		for _, port := range w.hostPorts() {
			if holders := r.pods.byPort[port.number]; len(holders) == 0 || holders[len(holders)-1] != w {
				r.pods.byPort[port.number] = append(holders, w)
			}
		}
		w.LabelsChanged()
		for key, value := range w.readLabels() {
			r.pods.add(w, key, value)
		}
	}
}

func (x *podIndex) add(w *Workload, key, value string) {
	x.byLabel[label{key, value}] = append(x.byLabel[label{key, value}], w)
	x.byKey[key] = append(x.byKey[key], w)
}

// SetPodLabel adds a label to a workload's pods, and reports whether it was new.
func (r *Release) SetPodLabel(w *Workload, key, value string) bool {
	if !w.Template().Ensure("metadata", "labels").Set(key, value) {
		return false
	}
	w.LabelsChanged()
	r.pods.add(w, key, value)
	r.pods.labelEdits[key]++
	return true
}

// DeletePodLabels takes labels from a workload's pods.
func (r *Release) DeletePodLabels(w *Workload, keys ...string) {
	w.labelsNode().Delete(keys...)
	w.LabelsChanged()
	for _, key := range keys {
		r.pods.labelEdits[key]++
	}
}

// Scope is a selector and the namespaces in which it looks.
type Scope struct {
	Selector
	// Namespaces is nil for all of them.
	Namespaces []string
}

// In returns the selector as an object in a namespace applies it.
func (s Selector) In(namespace string) Scope { return Scope{s, []string{namespace}} }

// ID is equal for scopes that have the same requirements, in any order.
func (s Scope) ID() string {
	id := strconv.AppendBool(make([]byte, 0, 256), s.present)
	add := func(words ...string) {
		for _, word := range words {
			id = append(append(strconv.AppendInt(id, int64(len(word)), 10), ':'), word...)
		}
		id = append(id, ';')
	}
	sorted := slices.Clone(s.requirements)
	slices.SortStableFunc(sorted, func(a, b Requirement) int { return strings.Compare(a.Key, b.Key) })
	for _, requirement := range sorted {
		add(requirement.Key, string(requirement.Operator))
		add(requirement.Values...)
	}
	add(s.Namespaces...)
	return string(id)
}

// WithoutNegations returns the scope without the requirements that losing a label can satisfy.
func (s Scope) WithoutNegations() Scope { return s.Without(Requirement.IsNegation) }

// Without returns the scope without some of its requirements.
func (s Scope) Without(drop func(Requirement) bool) Scope {
	if slices.ContainsFunc(s.requirements, drop) {
		s.requirements = slices.DeleteFunc(slices.Clone(s.requirements), drop)
	}
	return s
}

func (s Scope) Matches(w *Workload) bool {
	return s.Selector.Matches(w) &&
		(s.Namespaces == nil || slices.ContainsFunc(s.Namespaces, func(namespace string) bool { return SameNamespace(namespace, w.Namespace()) }))
}

// Select yields the regular workloads whose pods are in scope.
func (r *Release) Select(scope Scope) iter.Seq[*Workload] {
	return matching(r.pods.candidates(scope), func(w *Workload) bool { return w.Hook == "" && scope.Matches(w) })
}

// SelectTests yields the test Pods and Jobs whose pods are in scope.
func (r *Release) SelectTests(scope Scope) iter.Seq[*Workload] { return r.pods.tests.Select(scope) }

// SelectHooks yields the hook Pods and Jobs whose pods are in scope.
func (r *Release) SelectHooks(scope Scope) iter.Seq[*Workload] { return r.pods.hooks.Select(scope) }

// SelectConverted yields the converted workloads that were in scope as the chart rendered them.
func (r *Release) SelectConverted(scope Scope) iter.Seq[*Workload] {
	return matching(r.pods.candidates(scope), func(w *Workload) bool { return w.Converted() && scope.Matches(w.As(w.ChartKind, w.Labels())) })
}

// ExternalLabels returns the labels that a scope asks for and no pod of the release has, as key=value.
// It is then about pods from elsewhere, which may be of any kind.
func (r *Release) ExternalLabels(scope Scope) (labels []string) {
	scope = scope.Without(func(q Requirement) bool { return q.IsNegation() || r.pods.unindexed[q.Key] })
	if scope.present && len(scope.requirements) == 0 {
		return []string{"any labels"}
	}
	isEmpty := func(selector Selector) bool {
		for range r.Select(Scope{selector, scope.Namespaces}) {
			return false
		}
		return true
	}
	for _, q := range scope.requirements {
		if q.Operator == Exists && isEmpty(scope.Selector) {
			labels = append(labels, q.Key)
		}
		for _, value := range q.Values {
			if isEmpty(scope.And(Requirement{q.Key, In, []string{value}})) {
				labels = append(labels, q.Key+"="+value)
			}
		}
	}
	return labels
}

func matching(groups [][]*Workload, keep func(*Workload) bool) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		for _, candidates := range groups {
			for _, w := range candidates {
				if keep(w) && !yield(w) {
					return
				}
			}
		}
	}
}

// candidates returns the workloads that meet the scope's rarest condition, in disjoint groups.
func (x *podIndex) candidates(scope Scope) [][]*Workload {
	if !scope.present {
		return nil
	}
	best, fewest := [][]*Workload{x.all}, len(x.all)
	consider := func(groups ...[]*Workload) {
		if size := count(groups); size < fewest {
			best, fewest = append(best[:0], groups...), size
		}
	}
	if len(scope.Namespaces) == 1 && scope.Namespaces[0] != "" {
		consider(x.byNamespace[scope.Namespaces[0]], x.byNamespace[""])
	}
	for _, requirement := range scope.requirements {
		switch {
		case x.unindexed[requirement.Key]:
			if values := requirement.Values; requirement.Operator == In && len(values) == 1 && strings.HasPrefix(values[0], standInPrefix) {
				consider(x.withStandIn(values[0]))
			}
		case requirement.Operator == Exists:
			consider(x.byKey[requirement.Key])
		case requirement.Operator == In && len(requirement.Values) == 1:
			consider(x.byLabel[label{requirement.Key, requirement.Values[0]}])
		case requirement.Operator == In:
			var groups [][]*Workload
			for _, value := range slices.Compact(slices.Sorted(slices.Values(requirement.Values))) {
				groups = append(groups, x.byLabel[label{requirement.Key, value}])
			}
			consider(groups...)
		}
	}
	return best
}

func count(groups [][]*Workload) (sum int) {
	for _, group := range groups {
		sum += len(group)
	}
	return sum
}

func (x *podIndex) withStandIn(value string) []*Workload {
	if x.byStandIn == nil {
		x.byStandIn = map[string][]*Workload{}
		for _, w := range x.all {
			x.byStandIn[w.standIn()] = append(x.byStandIn[w.standIn()], w)
		}
	}
	return x.byStandIn[value]
}
