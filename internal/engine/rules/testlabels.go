package rules

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// labelNeeds says which of its labels a test pod must keep.
type labelNeeds struct {
	// ownKeys are the labels that the pod itself reads, and allKeys says that it reads them all.
	ownKeys []string
	allKeys bool
	// admitted must go on matching, or a NetworkPolicy would cut the pod off.
	admitted []release.Scope
	// egress should go on matching: they open egress, which matters under a default deny outside the release.
	egress []release.Scope
}

func (n *labelNeeds) reads(key string) bool { return n.allKeys || slices.Contains(n.ownKeys, key) }

func (n *labelNeeds) metBy(pod *release.Workload) bool {
	return countMatches(n.admitted, pod) == len(n.admitted)
}

// reason says why the pod could not be freed from a selection.
func (n *labelNeeds) reason(s release.Selection) string {
	for _, requirement := range s.WithoutNegations().Requirements() {
		if slices.ContainsFunc(n.admitted, func(scope release.Scope) bool { return scope.Reads(requirement.Key) }) {
			return "a NetworkPolicy admits it by " + requirement.Key
		}
		if n.reads(requirement.Key) {
			return "it reads its own label " + requirement.Key
		}
	}
	return "losing labels would not free it"
}

func labelRequirements(c *ruleContext, tests []*release.Workload) map[*release.Workload]*labelNeeds {
	all := map[*release.Workload]*labelNeeds{}
	for _, test := range tests {
		all[test] = ownRequirements(test)
	}
	each := func(scope release.Scope, add func(*labelNeeds)) {
		for test := range c.release.SelectTests(scope) {
			if all[test] != nil {
				add(all[test])
			}
		}
	}
	policies := c.release.NetworkPolicies()
	egressDenied := slices.ContainsFunc(policies, release.NetworkPolicy.RestrictsAllEgress)
	for _, policy := range policies {
		for _, scope := range policy.Peers() {
			each(scope, func(n *labelNeeds) { n.admitted = append(n.admitted, scope) })
		}
		if scope := policy.Scope(); policy.Spec().Get("egress").Len() > 0 {
			each(scope, func(n *labelNeeds) {
				if n.egress = append(n.egress, scope); egressDenied {
					n.admitted = append(n.admitted, scope)
				}
			})
		}
	}
	return all
}

func ownRequirements(test *release.Workload) *labelNeeds {
	n := &labelNeeds{}
	for node := range test.PodSpec().Walk() {
		switch node.Key() {
		case "fieldPath":
			if key, ok := labelRead(node.Text()); ok {
				n.allKeys = n.allKeys || key == ""
				n.ownKeys = append(n.ownKeys, key)
			}
		case "matchLabelKeys", "mismatchLabelKeys":
			n.ownKeys = append(n.ownKeys, node.Strings()...)
		}
	}
	// A Job's own selector must match its pods, and a pod that seeks its like may be the first of them.
	selectors := []*yamldoc.Node{test.Spec().Get("selector")}
	for _, term := range filter(test.Affinity(), release.Term.MatchesOwner) {
		selectors = append(selectors, term.Node.Get("labelSelector"))
	}
	for _, selector := range selectors {
		for _, requirement := range release.LabelSelector(selector).Requirements() {
			n.ownKeys = append(n.ownKeys, requirement.Key)
		}
	}
	return n
}

// labelRead returns the label that a path of the downward API reads, or "" if it reads them all.
func labelRead(fieldPath string) (key string, readsLabels bool) {
	rest, readsLabels := strings.CutPrefix(fieldPath, "metadata.labels")
	return strings.Trim(rest, `['"]`), readsLabels
}
