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
		case most == 0:
			c.report(finding.ScaledToZero, w, "spec.replicas")
		case most > 1:
		case w.RunsOnceReason != "":
			c.report(finding.RunsOnce, w, "kind", w.RunsOnceReason)
		case w.Recreates():
			c.report(finding.RunsOnce, w, "kind", "has one replica and the Recreate strategy")
		case leaderElectionOff(w) != "":
			c.report(finding.RunsOnce, w, "kind", "has one replica and "+leaderElectionOff(w))
		}
	}
}

var noLeaderElection = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[\w-]*((disable|no|skip)[-_]leader[-_]?elect(ion)?(=true|=1| |$)|leader[-_]?elect(ion)?([-_.]enabled?)?[= ](false|0|off))`)
})

// leaderElectionOff returns the argument or variable that says so, or "".
func leaderElectionOff(w *release.Workload) string {
	for _, container := range w.Containers() {
		words := slices.Concat(container.Get("command").Strings(), container.Get("args").Strings())
		for _, variable := range container.Get("env").Items() {
			words = append(words, variable.Get("name").Text()+"="+variable.Get("value").Text())
		}
		for _, found := range noLeaderElection().FindAllString(strings.Join(words, " "), -1) {
			if lower := strings.ToLower(found); !strings.Contains(lower, "disable") || !strings.HasSuffix(lower, "false") {
				return strings.TrimSpace(found)
			}
		}
	}
	return ""
}
