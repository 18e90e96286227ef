package release

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// NetworkPolicy is Kubernetes' own, or that of Cilium, Calico, Antrea or the like.
type NetworkPolicy struct{ *Object }

// NetworkPolicies returns the regular objects whose kind ends so.
func (r *Release) NetworkPolicies() (policies []NetworkPolicy) {
	r.Parse(func(doc *yamldoc.Document) bool { return strings.HasSuffix(doc.Kind(), "NetworkPolicy") })
	for _, o := range r.Regular() {
		if strings.HasSuffix(o.Kind(), "NetworkPolicy") {
			policies = append(policies, NetworkPolicy{o})
		}
	}
	return policies
}

// Scope returns the pods that the policy applies to.
func (p NetworkPolicy) Scope() Scope {
	spec := p.Spec()
	return policySelector(cmp.Or(spec.Get("podSelector"), spec.Get("endpointSelector"), spec.Get("selector"))).In(p.Namespace())
}

// RestrictsAllEgress reports whether every pod needs a policy that lets it out.
func (p NetworkPolicy) RestrictsAllEgress() bool {
	return len(p.Scope().requirements) == 0 &&
		(slices.Contains(cmp.Or(p.Spec().Get("policyTypes"), p.Spec().Get("types")).Strings(), "Egress") || p.Spec().Get("egress").Len() > 0)
}

// Peers returns the pods that the policy's rules admit by their labels.
func (p NetworkPolicy) Peers() (scopes []Scope) {
	add := func(selector *yamldoc.Node, anyNamespace bool) {
		scope := policySelector(selector).In(p.Namespace())
		if anyNamespace {
			scope.Namespaces = nil
		}
		if len(scope.requirements) > 0 {
			scopes = append(scopes, scope)
		}
	}
	for _, spec := range append(p.Node.Get("specs").Items(), p.Spec()) {
		for _, rule := range slices.Concat(spec.Get("ingress").Items(), spec.Get("egress").Items()) {
			for peer := range rule.Walk() {
				add(cmp.Or(peer.Get("podSelector"), peer.Get("selector")), peer.Get("namespaceSelector").Exists())
				for _, endpoints := range slices.Concat(peer.Get("fromEndpoints").Items(), peer.Get("toEndpoints").Items()) {
					add(endpoints, true)
				}
			}
		}
	}
	return scopes
}

var calicoCondition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w./-]+) *== *['"]([^'"]*)|has\(([\w./-]+)\)`) })

// policySelector reads a LabelSelector, without Cilium's prefixes and namespace labels, or the conjunction
// of the conditions in one of Calico's expressions.
func policySelector(node *yamldoc.Node) Selector {
	selector := LabelSelector(node)
	if node.Type() == yamldoc.String {
		for _, match := range calicoCondition().FindAllStringSubmatch(node.Text(), -1) {
			if match[3] != "" {
				selector = selector.And(Requirement{Key: match[3], Operator: Exists})
			} else {
				selector = selector.And(Requirement{match[1], In, match[2:3]})
			}
		}
	}
	for i, r := range selector.requirements {
		selector.requirements[i].Key = r.Key[strings.Index(r.Key, ":")+1:]
	}
	selector.requirements = slices.DeleteFunc(selector.requirements, func(r Requirement) bool {
		return strings.HasPrefix(r.Key, "io.kubernetes.pod.") || strings.HasPrefix(r.Key, "io.cilium.k8s.") || strings.HasPrefix(r.Key, "projectcalico.org/")
	})
	return selector
}
