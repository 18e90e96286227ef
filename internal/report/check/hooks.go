package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// stagesOf returns the stages in which a hook runs beside the release's pods.
func stagesOf(hook *release.Workload) (stages []Stage) {
	for stage, runs := range []bool{Install: hook.RunsOn("post-install"), Test: hook.IsTest(), Upgrade: hook.RunsOn("pre-upgrade", "post-upgrade")} {
		if runs {
			stages = append(stages, Stage(stage))
		}
	}
	return stages
}

// checkHooks finds test pods and other hooks for which the release's own pods leave no place.
func checkHooks(c *checker) {
	if len(c.release.Hooks) == 0 {
		return
	}
	worst := map[*release.Workload]obstacle{}
	consider := func(hooks []*release.Workload, g *exclusionGroup, others []*release.Workload, own bool) {
		if len(hooks) == 0 || len(g.mutual)+len(others) == 0 {
			return
		}
		// The scheduler spreads a workload's pods unasked, so each is taken to fill a domain.
		need := c.mutualDemand(g).plus(largestDemand(others, c.spreadDemand)).plus(onePod)
		members := slices.Concat(g.mutual, others)
		whom := names(members)
		if own {
			whom = g.matches.names(g.absent, g.mutual)
		}
		found := obstacle{g, members[0], c.cluster.fits(g.TopologyKey, need), own, fmt.Sprintf("stays Pending without a %s of its own, as %s keeps it from %s: %s",
			release.DomainNoun(g.TopologyKey), g.String(), whom, c.cluster.shortfall(g.TopologyKey, need))}
		for _, hook := range hooks {
			if known := worst[hook].outcome; worse(known, found.outcome) != known {
				worst[hook] = found
			}
		}
	}
	for _, g := range c.groups {
		if g.Term != nil { // a host port conflicts both ways, so the hook's own group has it
			consider(slices.Collect(c.release.SelectHooks(g.Scope())), g, g.excluding, false)
		}
		consider(g.hooks, g, g.excluded, true)
	}
	for _, hook := range c.release.Hooks {
		if o, found := worst[hook]; found {
			field := hook.PodField("metadata", "labels")
			if o.own {
				field = o.field(hook)
			}
			c.reportHook(hook, field, []*release.Workload{o.blocker}, o.outcome, o.text)
		}
	}
}

// An obstacle is the pods that keep a hook away.
type obstacle struct {
	*exclusionGroup
	blocker *release.Workload
	outcome Outcome
	// own is true if the term or the port is the hook's.
	own  bool
	text string
}

// checkLiveHooks is checkHooks on real nodes.
func checkLiveHooks(c *checker) {
	for _, hook := range c.release.Hooks {
		if stagesOf(hook) != nil && !hook.Kind.LongRunning() {
			why := c.whyUnschedulable(hook)
			c.reportHook(hook, "", nil, Outcome{Blocks: why != ""}, "stays Pending: "+why)
		}
	}
}

func (c *checker) reportHook(hook *release.Workload, field string, blockers []*release.Workload, outcome Outcome, text string) {
	for _, stage := range stagesOf(hook) {
		declaration := finding.HookBlocked
		if stage == Test {
			declaration = finding.TestBlocked
		}
		c.predict(stage, outcome, aboutObject(declaration, hook.Object, field, append(blockers, hook), text))
	}
}
