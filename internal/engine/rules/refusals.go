package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// refuseHarmfulConversions reports what a conversion breaks and no edit can mend.
func refuseHarmfulConversions(p *Pass) {
	if len(p.switched) == 0 {
		return
	}
	newDaemonSets := map[*release.Workload]bool{}
	for _, w := range p.switched {
		if w.Rendered.PerNode && w.UsesNode() {
			p.report(&finding.NodesUncovered, w, "kind")
		}
		if !w.Kind.PerNode {
			continue
		}
		newDaemonSets[w] = true
		p.refuseMissingNeighbours(w)
		for _, claim := range p.Claims(w) {
			if !claim.ManyNodes {
				p.report(&finding.SharedClaim, w, w.PodField("spec", "volumes"), claim.Name)
			}
		}
	}
	if len(newDaemonSets) > 0 {
		p.refuseRivals(newDaemonSets)
	}
	p.refuseDanglingText()
	p.refuseEmptiedServices()
}

// refuseMissingNeighbours finds a new DaemonSet whose pods start only beside others that are not on every node.
func (p *Pass) refuseMissingNeighbours(w *release.Workload) {
	for _, term := range filter(w.Affinity(), func(t release.Term) bool { return t.Required }) {
		neighbours := slices.Collect(p.Select(term.Scope()))
		if len(neighbours) > 0 && !slices.ContainsFunc(neighbours, func(other *release.Workload) bool { return other != w && other.Kind.PerNode }) {
			p.report(&finding.NeedsNeighbour, w, term.Field(), release.DomainNoun(term.TopologyKey()), neighbours[0])
		}
	}
}

// refuseRivals finds the workloads that a new DaemonSet would leave no node for, or the reverse.
func (p *Pass) refuseRivals(newDaemonSets map[*release.Workload]bool) {
	portHolders := map[string][]*release.Workload{}
	reported := map[string]bool{} // by scope, since one rival is reason enough
	for _, w := range p.Workloads {
		for _, port := range w.HostPorts() {
			portHolders[port] = append(portHolders[port], w)
		}
		for _, term := range w.RequiredAntiAffinity() {
			scope := term.Scope()
			if newDaemonSets[w] {
				p.refuseAvoidingDaemonSet(term)
			} else if !reported[scope.ID()] {
				reported[scope.ID()] = true
				for other := range p.Select(scope) {
					if newDaemonSets[other] {
						p.report(&finding.CannotShareNodes, other, "kind", w.String()+", which avoids it")
					}
				}
			}
		}
	}
	for _, w := range filter(p.switched, func(w *release.Workload) bool { return newDaemonSets[w] && !w.Pinned() }) {
		for _, port := range w.HostPorts() {
			if i := slices.IndexFunc(portHolders[port], func(other *release.Workload) bool { return other != w }); i >= 0 {
				p.report(&finding.CannotShareNodes, w, w.PodField("spec", "containers"), portHolders[port][i].String()+", which has the host port "+port+" too")
			}
		}
	}
}

func (p *Pass) refuseAvoidingDaemonSet(term release.Term) {
	w := term.Owner
	for other := range p.Select(term.Scope()) {
		if other != w {
			p.report(&finding.CannotShareNodes, w, term.Field(), other.String()+", which it avoids")
			return
		}
	}
	if labels := p.Outsiders(term.Scope()); labels != nil {
		p.report(&finding.CannotShareNodes, w, term.Field(), "the pods with "+spelling.List(labels)+", which it avoids")
	}
}

// refuseEmptiedServices finds Services that select by a label of the old kind's controller.
func (p *Pass) refuseEmptiedServices() {
	for _, service := range p.Services() {
		scope := service.Scope()
		for w := range p.SelectConverted(scope) {
			if isEditable(w) && !scope.Matches(w) {
				p.reportDangling(w, service.Object, "spec.selector", "selects by a label of the "+w.Rendered.Name+" controller")
			}
		}
	}
}
