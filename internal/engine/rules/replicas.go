package rules

import "github.com/helm-reshape/helm-reshape/internal/finding"

// formerDaemonSetReplicas is the fewest that survive the loss of a node.
const formerDaemonSetReplicas = 2

// setReplicas applies the setting, and gives a former DaemonSet a count.
func setReplicas(c *ruleContext) {
	for _, w := range c.managed {
		if w.Kind.PerNode || !c.supports(w, "replicas", "spec.replicas") {
			continue
		}
		replicas := formerDaemonSetReplicas
		if w.Settings.Replicas != nil {
			replicas = *w.Settings.Replicas
			if autoscaler := c.release.Autoscaler(w); autoscaler != nil && replicas > 0 { // at 0 it stands by
				c.report(finding.ReplicasAutoscaled, w, "spec.replicas", autoscaler)
			}
		} else if !w.ChartKind.PerNode || w.Spec().Get("replicas").Exists() {
			continue
		}
		if w.Spec().SetBefore("selector", "replicas", replicas) {
			c.report(finding.ReplicasSet, w, "spec.replicas", replicas)
		}
	}
}
