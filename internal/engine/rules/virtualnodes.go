package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// A virtualNode stands for a service that runs single pods, and no DaemonSet's. Its taint keeps most pods off.
type virtualNode struct {
	taint        release.Taint
	label, value string
}

var virtualNodes = []virtualNode{
	{release.Taint{Key: "eks.amazonaws.com/compute-type", Value: "fargate", Effect: "NoSchedule"}, "eks.amazonaws.com/compute-type", "fargate"},
	{release.Taint{Key: "virtual-kubelet.io/provider", Effect: "NoSchedule"}, "type", "virtual-kubelet"},
}

// avoidVirtualNodes keeps a new DaemonSet off those whose taint it tolerates.
func avoidVirtualNodes(c *ruleContext) {
	for _, w := range filter(c.managed, becameDaemonSet) {
		if w.Supports(w.PodField("spec", "affinity")) && excludeVirtualNodes(w) {
			c.report(finding.VirtualNodesAvoided, w, w.PodField("spec", "affinity"))
		}
		if origin, asked := w.Settings.Origin("kind"); asked && lostAllNodes(c, w) {
			c.fault(origin, w.String()+" would have no pods, as no node takes them", "keep its kind, or give it tolerations and a node selector that fit a node")
		}
	}
}

// lostAllNodes reports whether a new DaemonSet fits no node of a cluster in which its old pods may run on virtual ones.
func lostAllNodes(c *ruleContext, w *release.Workload) bool {
	return len(c.cluster.Stored) > 0 && len(c.cluster.Nodes) > 0 && c.cluster.Running(w, w.Kind) == nil && len(c.cluster.EligibleNodes(w)) == 0 &&
		slices.ContainsFunc(c.cluster.Nodes, func(n *release.Node) bool {
			return slices.ContainsFunc(virtualNodes, func(virtual virtualNode) bool { return n.Labels[virtual.label] == virtual.value })
		})
}

// needsVirtualNodes reports whether the pod's spec allows no other.
func needsVirtualNodes(w *release.Workload) bool {
	terms := w.NodeSelectorTerms()
	for _, virtual := range virtualNodes {
		demands := func(term []release.Requirement) bool {
			return slices.ContainsFunc(term, func(r release.Requirement) bool {
				return r.Key == virtual.label && r.Operator == release.In && slices.Equal(r.Values, []string{virtual.value})
			})
		}
		if w.PodSpec().Get("nodeSelector", virtual.label).Text() == virtual.value || len(terms) > 0 && !slices.ContainsFunc(terms, not(demands)) {
			return true
		}
	}
	return false
}

func excludeVirtualNodes(w *release.Workload) (changed bool) {
	for _, virtual := range virtualNodes {
		if !slices.ContainsFunc(w.PodSpec().Get("tolerations").Items(), func(toleration *yamldoc.Node) bool {
			return virtual.taint.ToleratedBy(toleration) || toleration.Get("key").Text() == virtual.taint.Key
		}) {
			continue
		}
		terms := w.PodSpec().Ensure("affinity", "nodeAffinity", release.RequiredTerms, "nodeSelectorTerms")
		if terms.Len() == 0 {
			terms.Append(nil)
		}
		for _, term := range terms.Items() {
			changed = release.Requirement{Key: virtual.label, Operator: release.NotIn, Values: []string{virtual.value}}.AddTo(term) || changed
		}
	}
	return changed
}
