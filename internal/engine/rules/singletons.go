package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// refuseSingletons finds the workloads that are meant to have one pod, or none, and are about to get one on every node.
func refuseSingletons(c *ruleContext) {
	for _, w := range filter(c.managed, func(w *release.Workload) bool { return wantedKind(w).PerNode && !w.Kind.PerNode }) {
		switch most := c.release.MaxReplicas(w); {
		case most == 0 || hpaStandsBy(c, w):
			c.report(finding.ScaledToZero, w, "spec.replicas")
		case runsOnceReason(c, w) != "":
			c.report(finding.RunsOnce, w, "kind", runsOnceReason(c, w))
		}
	}
}

// runsOnceReason says what shows that a workload must not have a second pod, as in "has the receiver x", or returns "".
func runsOnceReason(c *ruleContext, w *release.Workload) string {
	switch {
	case c.release.MaxReplicas(w) > 1:
	case w.RunsOnceReason != "":
		return w.RunsOnceReason
	case w.Recreates():
		return "has one replica and the Recreate strategy"
	case leaderElectionOff(w) != "":
		return "has one replica and " + leaderElectionOff(w)
	}
	return ""
}

// hpaStandsBy reports whether a count of 0 has turned the workload's HPA off. KEDA would scale up from there.
func hpaStandsBy(c *ruleContext, w *release.Workload) bool {
	autoscaler := c.release.Autoscaler(w)
	return autoscaler != nil && autoscaler.Kind() == "HorizontalPodAutoscaler" && w.Spec().Get("replicas").Text() == "0"
}

// leaderElectionSwitch matches a flag or a variable, with any negation before or after it, and any value.
var leaderElectionSwitch = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[\w.-]*?((?:disable|no|skip)[-_.]?)?leader[-_.]?elect(?:ion)?(?:[-_.]?enabled?|([-_.]?disabled?))?(?:[= ]["']?(true|false|[01]|on|off)["']?)?(?:[\s;]|$)`)
})

// leaderElectionOff returns the argument or variable that says so, or "".
func leaderElectionOff(w *release.Workload) string {
	for _, container := range w.Containers() {
		words := slices.Concat(container.Get("command").Strings(), container.Get("args").Strings())
		for _, variable := range container.Get("env").Items() {
			words = append(words, variable.Get("name").Text()+"="+variable.Get("value").Text())
		}
		text := strings.Join(words, " ")
		if !strings.Contains(strings.ToLower(text), "leader") { // The pattern is slow to compile and to run.
			continue
		}
		for _, match := range leaderElectionSwitch().FindAllStringSubmatch(text, -1) {
			negated, isFalse := match[1]+match[2] != "", slices.Contains([]string{"false", "0", "off"}, strings.ToLower(match[3]))
			if negated != isFalse {
				return strings.TrimSpace(match[0])
			}
		}
	}
	return ""
}
