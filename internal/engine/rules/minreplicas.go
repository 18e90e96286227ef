package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// raiseReplicas applies minReplicas. It comes before the defaults, which a second pod earns.
func raiseReplicas(c *ruleContext) {
	c.raised = map[*release.Workload]bool{}
	for _, w := range c.managed {
		if w.Settings.MinReplicas == nil || w.Settings.Replicas != nil || w.Kind.PerNode {
			continue
		}
		least, scale, byName := *w.Settings.MinReplicas, scaleOf(c, w), w.Settings.GivenByName("minReplicas")
		if scale.autoscaler != nil {
			least = min(least, c.release.MaxReplicas(w)/max(w.Shards, 1))
		}
		switch {
		case scale.fewest >= least && scale.replicas >= least:
		case byName && scale.autoscaler == nil && !c.supports(w, "minReplicas", "spec.replicas"):
		case !byName && secondPodRisk(c, w, scale) != "":
			c.report(finding.ReplicasLeft.WithRemedy(fmt.Sprintf("%s=%d", finding.ReplicasLeft.Remedy, least)), w, "", secondPodRisk(c, w, scale))
		default:
			raise(c, w, scale, least)
			c.raised[w] = true
		}
	}
}

// scale is what decides a workload's fewest pods.
type scale struct {
	// autoscaler is its spec, or nil, and minimumKey the field there.
	autoscaler *yamldoc.Node
	minimumKey string
	// fewest is the autoscaler's minimum or else the count. replicas is the count or, if there is none, fewest.
	fewest, replicas int
}

func scaleOf(c *ruleContext, w *release.Workload) scale {
	replicas, hasCount := w.Spec().Get("replicas").Int()
	s := scale{minimumKey: "minReplicas", fewest: 1}
	switch autoscaler := c.release.Autoscaler(w); {
	case autoscaler != nil && autoscaler.Kind() == "ScaledObject":
		s = scale{autoscaler: autoscaler.Spec(), minimumKey: "minReplicaCount"}
	case autoscaler != nil:
		s.autoscaler = autoscaler.Spec()
	case w.ScaledByOperator():
		s.autoscaler, s.fewest = w.Spec().Get(release.InlineAutoscaler), max(replicas, 1)
	case hasCount:
		s.fewest = replicas
	}
	if minimum, ok := s.autoscaler.Get(s.minimumKey).Int(); ok {
		s.fewest = minimum
	}
	if s.replicas = s.fewest; hasCount {
		s.replicas = replicas
	}
	return s
}

func raise(c *ruleContext, w *release.Workload, s scale, least int) {
	if s.autoscaler != nil && s.fewest < least {
		s.autoscaler.Set(s.minimumKey, least)
		if autoscaler := c.release.Autoscaler(w); autoscaler != nil {
			c.reportOn(finding.ReplicasRaised, autoscaler, "spec."+s.minimumKey, w, least)
		} else {
			c.report(finding.ReplicasRaised, w, "spec."+release.InlineAutoscaler+"."+s.minimumKey, least)
		}
	}
	// Each upgrade applies a count that the chart writes, even beside an autoscaler.
	hasCount := w.Spec().Get("replicas").Exists()
	if s.replicas >= least || s.autoscaler != nil && !hasCount {
		return
	}
	if running := c.cluster.Running(w, w.Kind); running != nil && !hasCount { // Something outside the release may have scaled it.
		live, _ := running.Spec().Get("replicas").Int()
		least = max(least, live)
	}
	w.Spec().SetBefore("selector", "replicas", least)
	c.report(finding.ReplicasRaised, w, "spec.replicas", least)
}

// secondPodRisk says why only the workload's own entry may give it more pods, as in "is turned off", or returns "".
func secondPodRisk(c *ruleContext, w *release.Workload, s scale) string {
	cannotShareNode := w.NeedsOwnNode() || w.Device() != "" || w.ExcludesItself()
	switch deployer := c.release.DeployedBy(w); {
	case deployer != nil:
		return "is run by " + deployer.String()
	case s.autoscaler != nil && s.fewest == 0:
		return "scales to zero"
	case s.replicas == 0:
		return "is turned off"
	case w.Kind.HasOrdinals || w.ChartKind.HasOrdinals:
		return "is a StatefulSet"
	case s.autoscaler == nil && !w.ReplicasKnown():
		return "leaves the count to its operator"
	case cannotShareNode && c.cluster.HasOneEligibleNode(w):
		return "has one node, which a second pod cannot share"
	// With room for a second pod, a chart forbids a surge only to keep it from running twice.
	case c.release.MaxReplicas(w) == 1 && w.Rolls() && !w.Surges() && !cannotShareNode && !w.Converted() && w.Settings.Strategy.RollingUpdate.MaxSurge == nil:
		return "has one replica and maxSurge 0"
	}
	return cmp.Or(sharedStorageRisk(c, w), runsOnceReason(c, w))
}

// networkFilesystems are the in-line volumes that all of a workload's pods would write to.
var networkFilesystems = []string{"nfs", "cephfs", "glusterfs", "azureFile"}

func sharedStorageRisk(c *ruleContext, w *release.Workload) string {
	for _, volume := range c.release.SharedVolumes(w) {
		if !volume.ReadOnly || volume.Known && !volume.MultiNode {
			return "mounts " + volume.Name
		}
	}
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if slices.ContainsFunc(networkFilesystems, func(source string) bool {
			return volume.Get(source).Exists() && !volume.Get(source, "readOnly").IsTrue()
		}) {
			return "mounts the volume " + volume.Get("name").Text()
		}
	}
	return ""
}
