package rules

import (
	"fmt"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// formerDaemonSetReplicas is the fewest that survive the loss of a node.
const formerDaemonSetReplicas = 2

// setReplicas applies the setting, and gives a former DaemonSet a count.
func setReplicas(c *ruleContext) {
	for _, w := range c.managed {
		if w.Kind.PerNode || !c.supports(w, "replicas", "spec.replicas") {
			continue
		}
		var replicas int
		switch {
		case w.Settings.Replicas != nil:
			replicas = *w.Settings.Replicas
			if autoscaler := c.release.Autoscaler(w); autoscaler != nil && replicas > 0 { // at 0 it stands by
				c.report(finding.ReplicasAutoscaled, w, "spec.replicas", autoscaler)
			}
		case w.ChartKind.PerNode && !w.Spec().Get("replicas").Exists():
			replicas = defaultReplicas(c, w)
		default:
			continue
		}
		if w.Spec().SetBefore("selector", "replicas", replicas) {
			c.report(finding.ReplicasSet, w, "spec.replicas", replicas)
		}
	}
}

// defaultReplicas gives a former DaemonSet no more than can start, and refuses fewer than it has now.
func defaultReplicas(c *ruleContext, w *release.Workload) int {
	replicas := formerDaemonSetReplicas
	if w.MayNotShareNode() && c.cluster.HasOneEligibleNode(w) {
		replicas = 1
	}
	if running := c.cluster.Running(w, w.ChartKind); running != nil {
		if pods, _ := running.Node.Get("status", "desiredNumberScheduled").Int(); pods > replicas {
			c.report(finding.FewerPods.WithRemedy(fmt.Sprintf("%s=%d, or fewer if that is enough", finding.FewerPods.Remedy, pods)), w, "spec.replicas", pods, replicas)
		}
	}
	return replicas
}
