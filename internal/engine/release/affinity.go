package release

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// The two lists of terms in podAffinity and podAntiAffinity.
const (
	RequiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	PreferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

// Well-known topology keys.
const (
	HostnameKey = "kubernetes.io/hostname"
	ZoneKey     = "topology.kubernetes.io/zone"
)

// Term is one term of a pod's affinity or anti-affinity to other pods.
type Term struct {
	Owner    *Workload
	Required bool
	// Entry is the item of the list, and Node the PodAffinityTerm in it.
	Entry, Node *yamldoc.Node
	section     string
}

// AntiAffinity returns the terms by which the pods avoid others, the required ones first.
func (w *Workload) AntiAffinity() []Term { return w.terms("podAntiAffinity") }

// Affinity returns the terms by which the pods seek others, the required ones first.
func (w *Workload) Affinity() []Term { return w.terms("podAffinity") }

// RequiredAffinity returns the terms by which the pods must be near others.
func (w *Workload) RequiredAffinity() []Term {
	return slices.DeleteFunc(w.Affinity(), func(t Term) bool { return !t.Required })
}

func (w *Workload) RequiredAntiAffinity() []Term {
	return slices.DeleteFunc(w.AntiAffinity(), func(t Term) bool { return !t.Required })
}

func (w *Workload) terms(section string) []Term {
	var terms []Term
	lists := w.PodSpec().Get("affinity", section)
	for _, entry := range lists.Get(RequiredTerms).Items() {
		terms = append(terms, Term{w, true, entry, entry, section})
	}
	for _, entry := range lists.Get(PreferredTerms).Items() {
		terms = append(terms, Term{w, false, entry, entry.Get("podAffinityTerm"), section})
	}
	return terms
}

// ListPath returns the path from the pod's spec to the list that holds the term.
func (t Term) ListPath() []string {
	if t.Required {
		return []string{"affinity", t.section, RequiredTerms}
	}
	return []string{"affinity", t.section, PreferredTerms}
}

// Field returns the path of that list in the owner.
func (t Term) Field() string { return t.Owner.PodField(append([]string{"spec"}, t.ListPath()...)...) }

func (t Term) TopologyKey() string { return t.Node.Get("topologyKey").Text() }

func (t Term) Scope() Scope {
	selector := t.Owner.withOwnLabels(LabelSelector(t.Node.Get("labelSelector")), t.Node.Get("matchLabelKeys"), In)
	selector = t.Owner.withOwnLabels(selector, t.Node.Get("mismatchLabelKeys"), NotIn)
	// Namespaces' labels are not in the release, so a namespaceSelector may match any.
	if t.Node.Get("namespaceSelector").Exists() {
		return Scope{Selector: selector}
	}
	if namespaces := t.Node.Get("namespaces").Strings(); namespaces != nil {
		return Scope{selector, namespaces}
	}
	return selector.In(t.Owner.Namespace())
}

// withOwnLabels adds a requirement for the pod's own value of each key.
func (w *Workload) withOwnLabels(selector Selector, keys *yamldoc.Node, operator Operator) Selector {
	for _, key := range keys.Strings() {
		if value, ok := w.label(key); ok {
			selector = selector.And(Requirement{key, operator, []string{value}})
		}
	}
	return selector
}

func (t Term) MatchesOwner() bool { return t.Scope().Matches(t.Owner) }

// SpansRevisions reports whether the term matches the owner's pods of other revisions too.
func (t Term) SpansRevisions() bool {
	return !slices.Contains(t.Node.Get("matchLabelKeys").Strings(), t.Owner.RevisionLabel()) && t.MatchesOwner()
}

// DomainNoun names one domain of a topology key, such as "node" or "zone".
func DomainNoun(key string) string {
	if key == HostnameKey {
		return "node"
	}
	return key[strings.LastIndex(key, "/")+1:]
}
