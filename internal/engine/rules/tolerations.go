package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// dropCordonTolerations lets a drain move the pods of a former DaemonSet.
func dropCordonTolerations(c *ruleContext) {
	for _, w := range c.managed {
		tolerations, field := w.PodSpec().Get("tolerations"), w.PodField("spec", "tolerations")
		if !wasDaemonSet(w) || c.allows(finding.CordonTolerated, w) || !w.ToleratesCordon() {
			continue
		}
		// The nodes that it is pinned to may be tainted, and it would then run nowhere.
		if needsBlanketTolerations(c, w) {
			c.report(finding.CordonTolerated, w, field)
			continue
		}
		tolerations.DeleteFunc(release.CordonTaint.ToleratedBy)
		w.PodSpec().Prune("tolerations")
		c.report(finding.TolerationsRemoved, w, field)
	}
}

// needsBlanketTolerations reports whether the pod's nodes may all be tainted.
func needsBlanketTolerations(c *ruleContext, w *release.Workload) bool {
	if w.SelectsNodes() || c.cluster.Nodes == nil {
		return w.SelectsNodes()
	}
	without := w.Clone()
	without.PodSpec().Get("tolerations").DeleteFunc(isBlanket)
	return len(c.cluster.EligibleNodes(without)) == 0
}

func isBlanket(toleration *yamldoc.Node) bool { return toleration.Get("key").Text() == "" }

// deadNodeSeconds is how long Kubernetes leaves other pods on a dead node.
const deadNodeSeconds = 300

var deadNodeTaints = []release.Taint{
	{Key: "node.kubernetes.io/unreachable", Effect: "NoExecute"}, {Key: "node.kubernetes.io/not-ready", Effect: "NoExecute"},
}

// boundDeadNodeTolerations lets a former DaemonSet's pods be replaced when their node dies.
func boundDeadNodeTolerations(c *ruleContext) {
	for _, w := range c.managed {
		if wasDaemonSet(w) && boundTolerations(c, w) {
			c.report(finding.TolerationsBounded, w, w.PodField("spec", "tolerations"), deadNodeSeconds)
		}
	}
}

func boundTolerations(c *ruleContext, w *release.Workload) (changed bool) {
	tolerations := w.PodSpec().Get("tolerations")
	for _, taint := range deadNodeTaints {
		// The first toleration that matches a taint decides when the pod goes.
		i := slices.IndexFunc(tolerations.Items(), taint.ToleratedBy)
		if i < 0 || tolerations.Items()[i].Get("tolerationSeconds").Exists() {
			continue
		}
		bounded := slices.IndexFunc(tolerations.Items(), func(toleration *yamldoc.Node) bool {
			return taint.ToleratedBy(toleration) && !isBlanket(toleration) && toleration.Get("tolerationSeconds").Exists()
		})
		switch first := tolerations.Items()[i]; {
		case bounded >= 0:
			items := tolerations.Clone().Items()
			tolerations.Assign(slices.Concat(items[bounded:bounded+1], items[:bounded], items[bounded+1:]))
		case !isBlanket(first) && first.Get("effect").Text() == taint.Effect:
			first.Set("tolerationSeconds", deadNodeSeconds)
		case isBlanket(first) && first.Get("effect").Text() == taint.Effect && !needsBlanketTolerations(c, w):
			tolerations.DeleteFunc(first.Equal)
			w.PodSpec().Prune("tolerations")
			boundTolerations(c, w) // Another may have come first.
		default: // The pod may need it for other taints.
			added := yamldoc.NewMap().With("key", taint.Key).With("operator", "Exists").With("effect", taint.Effect).With("tolerationSeconds", deadNodeSeconds)
			tolerations.Assign(append([]*yamldoc.Node{added}, tolerations.Clone().Items()...))
		}
		changed = true
	}
	return changed
}
