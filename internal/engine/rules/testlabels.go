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
	admitted []*sharedScope
	// egress should go on matching: they open egress, which matters under a default deny outside the release.
	egress []*sharedScope
}

func (n *labelNeeds) reads(key string) bool { return n.allKeys || slices.Contains(n.ownKeys, key) }

func (n *labelNeeds) metBy(pod *release.Workload) bool {
	return !slices.ContainsFunc(n.admitted, func(scope *sharedScope) bool { return !scope.Matches(pod) })
}

// reason says why the pod could not be freed from a selection.
func (n *labelNeeds) reason(s release.Selection) string {
	for _, requirement := range s.WithoutNegations().Requirements() {
		if slices.ContainsFunc(n.admitted, func(scope *sharedScope) bool { return scope.Reads(requirement.Key) }) {
			return "a NetworkPolicy admits it by " + requirement.Key
		}
		if n.reads(requirement.Key) {
			return "it reads its own label " + requirement.Key
		}
	}
	return "losing labels would not free it"
}

func labelRequirements(c *ruleContext, tests []*release.Workload) map[*release.Workload]*labelNeeds {
	admitted, egress := newTestScopes(c), newTestScopes(c)
	policies := c.release.NetworkPolicies()
	egressDenied := slices.ContainsFunc(policies, release.NetworkPolicy.RestrictsAllEgress)
	for _, policy := range policies {
		for _, scope := range policy.Peers() {
			admitted.add(scope)
		}
		if policy.Spec().Get("egress").Len() > 0 {
			if egress.add(policy.Scope()); egressDenied {
				admitted.add(policy.Scope())
			}
		}
	}
	all := map[*release.Workload]*labelNeeds{}
	for _, test := range tests {
		matches := func(scope *sharedScope) bool { return scope.Matches(test) }
		all[test] = ownRequirements(test)
		all[test].admitted, all[test].egress = filter(admitted.of[test], matches), filter(egress.of[test], matches)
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
