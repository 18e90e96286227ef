package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// HandingOver returns the workloads whose old kind is to be rendered too, and is not yet.
func (p *Pass) HandingOver() []*release.Workload {
	retiring := release.ByName(p.Retiring())
	return filter(p.editable, func(w *release.Workload) bool {
		origin, given := w.Settings.Origin("handoverFrom")
		switch {
		case !given:
		case w.Host != nil:
			p.fault(origin, "the operator of "+w.String()+" replaces its workload itself", "remove it")
		case w.Settings.HandoverFrom == w.Kind.Name:
			p.fault(origin, "is the kind that "+w.String()+" has now", "name the old kind here, and the new one in kind")
		default:
			return !slices.ContainsFunc(retiring.All(w.Name(), w.Namespace()), func(o *release.Object) bool { return o.Kind() == w.Settings.HandoverFrom })
		}
		return false
	})
}

// KeepForHandover adds what the old workloads need from the release as it was
// with their old kinds: themselves, their autoscalers and their budgets.
func (p *Pass) KeepForHandover(successors []*release.Workload, before *release.Release) {
	h := handover{
		Pass: p, successorOf: map[*release.Workload]*release.Workload{}, budgeted: map[*release.Workload]bool{},
		budgetNames: release.ByName(p.Objects("policy", "PodDisruptionBudget")),
	}
	oldByName := map[string][]*release.Workload{}
	for _, old := range before.Workloads {
		oldByName[old.Name()] = append(oldByName[old.Name()], old)
	}
	oldServices, services := release.ByName(before.Objects("", "Service")), release.ByName(p.Objects("", "Service"))
	for _, w := range successors {
		i := slices.IndexFunc(oldByName[w.Name()], func(old *release.Workload) bool {
			return old.Kind.Name == w.Settings.HandoverFrom && old.Namespace() == w.Namespace() && old.Source == w.Source
		})
		if i < 0 {
			origin, _ := w.Settings.Origin("handoverFrom")
			p.fault(origin, w.String()+" cannot be rendered as a "+w.Settings.HandoverFrom, "switch with `helm reshape upgrade`, which keeps the live workload")
			continue
		}
		old := oldByName[w.Name()][i]
		h.successorOf[old] = w
		h.keep(old.Node, w)
		if autoscaler := before.Autoscaler(old); autoscaler != nil && p.Autoscaler(w) == nil {
			h.keep(autoscaler.Node, w)
		}
		if service := oldServices.Find(old.Spec().Get("serviceName").Text(), old.Namespace()); service != nil && services.Find(service.Name(), old.Namespace()) == nil {
			h.keep(service.Node, w)
		}
	}
	h.fitBudgets(before)
}

type handover struct {
	*Pass
	successorOf map[*release.Workload]*release.Workload
	budgeted    map[*release.Workload]bool
	budgetNames release.Names
}

func (h *handover) keep(node *yamldoc.Node, successor *release.Workload) *release.Object {
	node = node.Clone()
	node.Ensure("metadata", "annotations").Set(release.RetiringAnnotation, "true")
	kept := h.Add(successor.Object, node)
	h.reportOn(&finding.KeptForHandover, kept, "", successor, successor)
	return kept
}

// fitBudgets leaves old replicas under one budget, and an old DaemonSet's pods under none.
func (h *handover) fitBudgets(before *release.Release) {
	for _, budget := range h.Budgets() {
		for old := range before.Select(budget.Scope()) {
			h.budgeted[old] = true
			if w := h.successorOf[old]; w != nil && old.Kind.PerNode {
				release.Requirement{Key: old.Kind.OwnLabel, Operator: release.DoesNotExist}.AddTo(budget.Spec().Get("selector"))
				h.reportOn(&finding.BudgetNarrowed, budget.Object, "spec.selector", w, old)
			}
		}
	}
	for _, budget := range before.Budgets() {
		for old := range before.Select(budget.Scope()) {
			if w := h.successorOf[old]; w != nil && !old.Kind.PerNode && !h.budgeted[old] {
				node := budget.Node.Clone()
				node.Get("metadata").Set("name", freeName(h.budgetNames, w, budget.Name()))
				release.Requirement{Key: old.Kind.OwnLabel, Operator: release.Exists}.AddTo(node.Get("spec", "selector"))
				h.budgetNames.Add(h.keep(node, w))
				break
			}
		}
	}
}
