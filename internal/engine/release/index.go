package release

import (
	"fmt"
	"iter"
	"slices"
)

// podIndex finds the workloads that have a label, so that a selector is tried
// on those few rather than on all.
type podIndex struct {
	all         []*Workload
	byLabel     map[label][]*Workload
	byKey       map[string][]*Workload
	byNamespace map[string][]*Workload
	// unindexed holds the keys of the labels that controllers add.
	unindexed map[string]bool
}

type label struct{ key, value string }

// IndexPods must run once pod templates are final, and before Select.
// After it, labels are added through SetPodLabel.
func (r *Release) IndexPods() {
	r.Workloads = slices.DeleteFunc(r.Workloads, func(w *Workload) bool { return w.Anchor().removed })
	r.pods = podIndex{all: slices.Concat(r.Workloads, r.Hooks), byLabel: map[label][]*Workload{}, byKey: map[string][]*Workload{}}
	r.pods.unindexed, r.pods.byNamespace = map[string]bool{}, map[string][]*Workload{}
	for _, kind := range kinds {
		for _, key := range append([]string{kind.RevisionLabel, kind.OwnLabel}, kind.MoreLabels...) {
			r.pods.unindexed[key] = true
		}
	}
	for _, w := range r.pods.all {
		r.pods.unindexed[w.RevisionLabel()] = true
		r.pods.byNamespace[w.Namespace()] = append(r.pods.byNamespace[w.Namespace()], w)
		w.LabelsChanged()
		for key, value := range w.Labels() {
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
	return true
}

// Scope is a selector and the namespaces in which it looks.
type Scope struct {
	Selector
	// Namespaces is nil for all of them.
	Namespaces []string
}

// In returns the selector as an object in a namespace applies it.
func (s Selector) In(namespace string) Scope { return Scope{s, []string{namespace}} }

// ID is equal for scopes that are written alike.
func (s Scope) ID() string { return fmt.Sprintf("%t%q%q", s.present, s.requirements, s.Namespaces) }

// Matches reports whether the scope holds any of the workload's pods.
func (s Scope) Matches(w *Workload) bool {
	return s.Selector.Matches(w) &&
		(s.Namespaces == nil || slices.ContainsFunc(s.Namespaces, func(namespace string) bool { return SameNamespace(namespace, w.Namespace()) }))
}

// Select yields the regular workloads whose pods are in scope.
func (r *Release) Select(scope Scope) iter.Seq[*Workload] {
	return r.pods.filter(scope, func(w *Workload) bool { return w.Hook == "" && scope.Matches(w) })
}

// SelectTests yields the test Pods and Jobs whose pods are in scope.
func (r *Release) SelectTests(scope Scope) iter.Seq[*Workload] {
	return r.pods.filter(scope, func(w *Workload) bool { return w.IsTestPod() && scope.Matches(w) })
}

// SelectConverted yields the converted workloads that were in scope as the chart rendered them.
func (r *Release) SelectConverted(scope Scope) iter.Seq[*Workload] {
	return r.pods.filter(scope, func(w *Workload) bool { return w.Converted() && scope.Matches(w.As(w.Rendered, w.Labels())) })
}

// Outsiders returns the labels that a scope asks for and no pod of the release has, as key=value.
// It is then about pods from elsewhere, which may be of any kind.
func (r *Release) Outsiders(scope Scope) (labels []string) {
	scope.requirements = slices.DeleteFunc(scope.Loosened().requirements, func(q Requirement) bool { return r.pods.unindexed[q.Key] })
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

// IsTestPod reports whether the workload is a Pod or Job that `helm test` runs.
func (w *Workload) IsTestPod() bool {
	return w.Hook != "" && (w.Kind == Pod || w.Kind == Job) && w.IsTest()
}

func (x *podIndex) filter(scope Scope, keep func(*Workload) bool) iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		for _, candidates := range x.candidates(scope) {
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
		count := 0
		for _, group := range groups {
			count += len(group)
		}
		if count < fewest {
			best, fewest = groups, count
		}
	}
	if len(scope.Namespaces) == 1 && scope.Namespaces[0] != "" {
		consider(x.byNamespace[scope.Namespaces[0]], x.byNamespace[""])
	}
	for _, requirement := range scope.requirements {
		switch {
		case x.unindexed[requirement.Key]:
		case requirement.Operator == Exists:
			consider(x.byKey[requirement.Key])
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
