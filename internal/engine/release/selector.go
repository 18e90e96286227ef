package release

import (
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Selector picks pods by their labels. The zero value picks none.
type Selector struct {
	requirements []Requirement
	present      bool
}

// Requirement is one condition of a selector.
type Requirement struct {
	Key      string
	Operator Operator
	Values   []string
}

// Operator is how a requirement tests its label.
type Operator string

// The operators of a LabelSelector.
const (
	In           Operator = "In"
	NotIn        Operator = "NotIn"
	Exists       Operator = "Exists"
	DoesNotExist Operator = "DoesNotExist"
)

// LabelSelector reads a LabelSelector. An empty one picks all pods, and an absent one none.
func LabelSelector(node *yamldoc.Node) Selector {
	selector := MapSelector(node.Get("matchLabels"))
	selector.present = node.Exists()
	selector.requirements = append(selector.requirements, readRequirements(node.Get("matchExpressions"))...)
	return selector
}

// MapSelector reads a selector that is a map of labels, as a Service has. An empty one picks no pods.
func MapSelector(node *yamldoc.Node) Selector {
	selector := Selector{present: node.Len() > 0}
	for _, label := range node.Fields() {
		selector.requirements = append(selector.requirements, Requirement{label.Key(), In, []string{label.Text()}})
	}
	return selector
}

func readRequirements(expressions *yamldoc.Node) (requirements []Requirement) {
	for _, expression := range expressions.Items() {
		requirements = append(requirements, readRequirement(expression))
	}
	return requirements
}

func readRequirement(expression *yamldoc.Node) Requirement {
	return Requirement{expression.Get("key").Text(), Operator(expression.Get("operator").Text()), expression.Get("values").Strings()}
}

func (s Selector) And(requirement Requirement) Selector {
	s.requirements = append(slices.Clip(s.requirements), requirement)
	return s
}

// IsNegation reports whether a pod without the label meets the requirement.
func (r Requirement) IsNegation() bool { return r.Operator == NotIn || r.Operator == DoesNotExist }

func (s Selector) Requirements() []Requirement { return s.requirements }

func (s Selector) Reads(key string) bool {
	return slices.ContainsFunc(s.requirements, func(r Requirement) bool { return r.Key == key })
}

// Matches reports whether the selector picks any of the workload's pods, namespaces aside.
func (s Selector) Matches(w *Workload) bool {
	return s.present && !slices.ContainsFunc(s.requirements, func(r Requirement) bool { return !r.holdsFor(w) })
}

func (r Requirement) holdsFor(w *Workload) bool {
	return r.allows(w.label(r.Key)) || r.Operator == In && slices.ContainsFunc(r.Values, func(want string) bool { return w.mayBeOrdinal(r.Key, want) })
}

// allows tests the value of a label, of a pod or a node.
func (r Requirement) allows(value string, exists bool) bool {
	switch r.Operator {
	case In, NotIn:
		return (exists && slices.Contains(r.Values, value)) == (r.Operator == In)
	case Exists, DoesNotExist:
		return exists == (r.Operator == Exists)
	}
	have, haveErr := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(strings.Join(r.Values, ","))
	return haveErr == nil && boundErr == nil && (r.Operator == "Gt" && have > bound || r.Operator == "Lt" && have < bound)
}

func (r Requirement) is(expression *yamldoc.Node) bool {
	other := readRequirement(expression)
	return r.Key == other.Key && r.Operator == other.Operator && slices.Equal(r.Values, other.Values)
}

// AddTo adds the requirement to a LabelSelector, and reports whether it was new.
func (r Requirement) AddTo(selector *yamldoc.Node) bool {
	if slices.ContainsFunc(selector.Get("matchExpressions").Items(), r.is) {
		return false
	}
	expression := selector.Ensure("matchExpressions").Append(yamldoc.NewMap().With("key", r.Key).With("operator", string(r.Operator)))
	if len(r.Values) > 0 {
		expression.Set("values", r.Values)
	}
	return true
}

// RemoveFrom undoes AddTo.
func (r Requirement) RemoveFrom(selector *yamldoc.Node) {
	if selector.Get("matchExpressions").DeleteFunc(r.is) {
		selector.Prune("matchExpressions")
	}
}

func (s Selector) SelectsOrdinals() bool {
	return slices.ContainsFunc(s.requirements, func(r Requirement) bool {
		return (r.Key == podNameLabel || r.Key == podIndexLabel) && len(r.Values) > 0
	})
}
