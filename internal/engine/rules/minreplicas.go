package rules

import (
	"cmp"
	"fmt"
	"math"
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
		if scale.reaches(least) || byName && scale.autoscaler == nil && (!c.supports(w, "minReplicas", "spec.replicas") || scaledBeyond(c, w, least)) {
			continue
		}
		if !byName {
			most, reason := safeReplicas(c, w, scale)
			if most < least {
				c.report(finding.ReplicasLeft.WithRemedy(fmt.Sprintf("%s=%d", finding.ReplicasLeft.Remedy, least)), w, "", reason)
				least = most
			}
		}
		if !scale.reaches(least) {
			raise(c, w, scale, least)
			c.raised[w] = true
		}
	}
}

// safeReplicas returns the most that a setting which does not name the workload may ask for, and why no more.
func safeReplicas(c *ruleContext, w *release.Workload, s scale) (most int, reason string) {
	if risk := secondPodRisk(c, w, s); risk != "" {
		return 0, risk
	}
	most = startablePods(c, w) / max(w.Shards, 1)
	return most, fmt.Sprintf("has nodes for only %d of its pods", max(most, 1))
}

// scaledBeyond reports whether a count that Helm has never written runs above least. Writing one would cut it.
func scaledBeyond(c *ruleContext, w *release.Workload, least int) bool {
	hasCount := func(other *release.Workload) bool {
		return other.String() == w.String() && release.SameNamespace(other.Namespace(), w.Namespace()) && other.Spec().Get("replicas").Exists()
	}
	running := c.cluster.Running(w, w.Kind)
	if running == nil || hasCount(w) {
		return false
	}
	live, _ := running.Spec().Get("replicas").Int()
	return live > least && !slices.ContainsFunc(c.cluster.Stored, func(stored *release.Release) bool { return slices.ContainsFunc(stored.Workloads, hasCount) })
}

// scale is what decides a workload's fewest pods.
type scale struct {
	// autoscaler is its spec, or nil, and minimumKey the field there.
	autoscaler *yamldoc.Node
	minimumKey string
	// fewest is the autoscaler's minimum or else the count. replicas is the count or, if there is none, fewest.
	fewest, replicas int
}

func (s scale) reaches(least int) bool { return s.fewest >= least && s.replicas >= least }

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
	if s.replicas >= least || s.autoscaler != nil && !w.Spec().Get("replicas").Exists() {
		return
	}
	w.Spec().SetBefore("selector", "replicas", least)
	c.report(finding.ReplicasRaised, w, "spec.replicas", least)
}

// secondPodRisk says why only the workload's own entry may give it more pods, as in "is turned off", or returns "".
func secondPodRisk(c *ruleContext, w *release.Workload, s scale) string {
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
	case s.autoscaler == nil && !w.Spec().Get("replicas").Exists():
		return "has no count in the chart, so something else may scale it"
	// With room for a second pod, a chart forbids a surge only to keep it from running twice.
	case c.release.MaxReplicas(w) == 1 && w.Rolls() && !w.Surges() && !w.MayNotShareNode() && !w.Converted() && w.Settings.Strategy.RollingUpdate.MaxSurge == nil:
		return "has one replica and maxSurge 0"
	}
	return cmp.Or(stateRisk(c, w), runsOnceReason(c, w))
}

// startablePods returns how many pods the known nodes have room for, if each needs a node, a zone or a device of its own.
func startablePods(c *ruleContext, w *release.Workload) int {
	nodes, most := c.cluster.EligibleNodes(w), math.MaxInt
	switch {
	case w.OnlyNode() != "" && w.MayNotShareNode():
		return 1
	case len(nodes) == 0: // They are unknown, or their pool is scaled to zero.
		return most
	case w.NeedsOwnNode():
		most = len(nodes)
	}
	for _, exclusion := range filter(w.Exclusions(), func(e release.Exclusion) bool { return e.Excludes(w) }) {
		domains := map[string]bool{}
		for _, node := range nodes {
			domains[exclusion.Domain(node)] = true
		}
		if !domains[""] { // A node without the topology key takes any number.
			most = min(most, len(domains))
		}
	}
	if device := w.Device(); device != "" {
		need, room := w.Requests()[device], 0
		for _, node := range nodes {
			if need == 0 { // A resource claim, of which a node's share is not known.
				room++
			} else {
				room += int(node.Allocatable[device] / need)
			}
		}
		most = min(most, room)
	}
	if unavailable, written := w.RollingUpdateField("maxUnavailable"); written && unavailable.Number == 0 && w.Rolls() && !revisionsCanShareANode(c, w) {
		most-- // An upgrade needs room for one more.
	}
	return most
}
