package rules

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// refuseHarmfulConversions reports what a conversion breaks and no edit can mend.
func refuseHarmfulConversions(c *ruleContext) {
	if len(c.converted) == 0 {
		return
	}
	newDaemonSets := map[*release.Workload]bool{}
	daemonSets := c.release.Subset(func(w *release.Workload) bool { return w.Hook == "" && w.Kind.PerNode })
	for _, w := range c.converted {
		if access := w.NodeAccess(); w.ChartKind.PerNode && access != "" && w.OnlyNode() == "" {
			c.report(finding.NodesUncovered, w, "kind", access)
		}
		if !w.Kind.PerNode {
			continue
		}
		newDaemonSets[w] = true
		refuseUnmetAffinity(c, w, daemonSets)
		for _, claim := range c.release.SharedVolumes(w) {
			if !claim.MultiNode {
				c.report(finding.SharedClaim, w, w.PodField("spec", "volumes"), claim.Name)
			}
		}
	}
	if len(newDaemonSets) > 0 {
		refuseNodeConflicts(c, newDaemonSets)
	}
	byName := groupBy(filter(c.converted, (*release.Workload).AppliedByHelm), (*release.Workload).Name)
	refuseDanglingText(c, byName)
	refuseDanglingRBAC(c, byName)
	refuseOrdinalReaders(c)
	refuseEmptiedServices(c)
}

// refuseUnmetAffinity finds a new DaemonSet whose pods start only beside others that are not on every node.
func refuseUnmetAffinity(c *ruleContext, w *release.Workload, daemonSets release.Subset) {
	for _, term := range w.RequiredAffinity() {
		if neighbour := firstBut(nil, c.release.Select(term.Scope())); neighbour != nil && firstBut(w, daemonSets.Select(term.Scope())) == nil {
			c.report(finding.NeedsNeighbour, w, term.Field(), release.DomainNoun(term.TopologyKey()), neighbour)
		}
	}
}

// refuseNodeConflicts finds the workloads that a new DaemonSet would leave no node for, or the reverse.
func refuseNodeConflicts(c *ruleContext, newDaemonSets map[*release.Workload]bool) {
	seen := map[string]bool{} // one workload with an exclusion is reason enough
	converted := c.release.Subset(func(w *release.Workload) bool { return newDaemonSets[w] })
	for _, w := range c.release.Workloads {
		for _, e := range w.Exclusions() {
			switch {
			case newDaemonSets[w]:
				refuseExclusion(c, e)
			case e.Term != nil && !seen[e.ID()]: // a host port conflicts both ways, so the case above has it
				seen[e.ID()] = true
				for other := range converted.Select(e.Term.Scope()) {
					c.report(finding.CannotShareNodes, other, "kind", w.String()+", which avoids it")
				}
			}
		}
	}
}

// refuseExclusion reports the first pods that one of a new DaemonSet's exclusions keeps away.
func refuseExclusion(c *ruleContext, e release.Exclusion) {
	w, relation := e.Owner, ", which it avoids"
	if e.Term == nil {
		if relation = ", which has " + e.String() + " too"; w.SelectsNodes() {
			return
		}
	}
	if other := firstBut(w, c.release.Excluded(e)); other != nil {
		c.report(finding.CannotShareNodes, w, e.Field(), other.String()+relation)
	} else if e.Term != nil {
		if labels := c.release.ExternalLabels(e.Term.Scope()); labels != nil {
			c.report(finding.CannotShareNodes, w, e.Field(), "the pods with "+spelling.List(labels)+relation)
		}
	}
}

// refuseEmptiedServices finds Services that select by a label of the old kind's controller.
func refuseEmptiedServices(c *ruleContext) {
	lost := release.NewMemo[[]*release.Workload](c.release)
	for _, service := range c.release.Services() {
		scope := service.Scope()
		for _, w := range lost.Get(scope, func() []*release.Workload {
			return filter(slices.Collect(c.release.SelectConverted(scope)), func(w *release.Workload) bool { return w.Managed() && !scope.Matches(w) })
		}) {
			reportDangling(c, w, service.Object, "spec.selector", "selects by a label of the "+w.ChartKind.Name+" controller")
		}
	}
}

// refuseDanglingRBAC finds roles that grant a right over the workload only under its old kind.
func refuseDanglingRBAC(c *ruleContext, byName map[string][]*release.Workload) {
	const rbac = "rbac.authorization.k8s.io"
	c.release.Parse(func(doc *yamldoc.Document) bool {
		const few = 16 // For a few names, a search is cheaper than parsing every role.
		return strings.HasSuffix(doc.Kind(), "Role") && doc.Mentions("resourceNames") &&
			(len(c.converted) > few || slices.ContainsFunc(c.converted, func(w *release.Workload) bool { return doc.Mentions(w.Name()) }))
	})
	for _, role := range filter(c.release.Parsed(), func(o *release.Object) bool { return o.Group() == rbac }) {
		rules := role.Node.Get("rules").Items()
		for i, rule := range rules {
			for _, name := range rule.Get("resourceNames").Strings() {
				for _, w := range byName[name] {
					coversNewKind := func(rule *yamldoc.Node) bool { return grants(rule, w.Kind, name) }
					if grants(rule, w.ChartKind, name) && release.SameNamespace(role.Namespace(), w.Namespace()) && !slices.ContainsFunc(rules, coversNewKind) {
						reportDangling(c, w, role, "rules"+item(i), "grants rights over "+w.ChartKind.Name+"/"+name)
					}
				}
			}
		}
	}
}

func grants(rule *yamldoc.Node, kind *release.Kind, name string) bool {
	names := rule.Get("resourceNames").Strings()
	return (names == nil || slices.Contains(names, name)) && slices.ContainsFunc(rule.Get("resources").Strings(), func(resource string) bool {
		resource, _, _ = strings.Cut(resource, "/")
		return kind.HasAlias(resource) || resource == "*" && slices.ContainsFunc(rule.Get("apiGroups").Strings(), func(group string) bool { return group == "*" || slices.Contains(kind.Groups, group) })
	})
}
