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
	if len(c.Hooks) == 0 {
		return
	}
	worst := map[*release.Workload]obstacle{}
	consider := func(hooks []*release.Workload, r *rivalry, others []*release.Workload, own bool) {
		if len(hooks) == 0 || len(r.mutual)+len(others) == 0 {
			return
		}
		// The scheduler spreads a workload's pods unasked, so each is taken to fill a domain.
		need := c.mutualNeed(r).plus(most(others, c.apart)).plus(onePod)
		rivals := slices.Concat(r.mutual, others)
		found := obstacle{r, rivals[0], c.cluster.fits(r.key, need), own, fmt.Sprintf("stays Pending without a %s of its own, as %s keeps it from %s: %s",
			release.DomainNoun(r.key), r.cause(), names(rivals), c.cluster.shortfall(r.key, need))}
		for _, hook := range hooks {
			if known := worst[hook].outcome; worse(known, found.outcome) != known {
				worst[hook] = found
			}
		}
	}
	for _, r := range c.rivalries {
		consider(slices.Collect(c.SelectHooks(r.scope)), r, r.avoiders, false)
		consider(r.hooks, r, r.avoided, true)
	}
	for _, hook := range c.Hooks {
		if o, found := worst[hook]; found {
			c.reportObstacle(hook, o)
		}
	}
}

// An obstacle is the pods that keep a hook away.
type obstacle struct {
	*rivalry
	rival   *release.Workload
	outcome Outcome
	// own is true if the term or the port is the hook's.
	own  bool
	text string
}

func (c *checker) reportObstacle(hook *release.Workload, o obstacle) {
	field := hook.PodField("metadata", "labels")
	if o.own {
		field = o.field(hook)
	}
	for _, stage := range stagesOf(hook) {
		declaration := &finding.HookBlocked
		if stage == Test {
			declaration = &finding.TestBlocked
		}
		c.predict(stage, o.outcome, aboutObject(declaration, hook.Object, field, []*release.Workload{o.rival, hook}, o.text))
	}
}
