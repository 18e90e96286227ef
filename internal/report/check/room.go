package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// checkRoom finds more pods than places to put them.
func checkRoom(c *checker) {
	reported := map[*release.Workload]bool{}
	for _, r := range c.rivalries {
		if len(r.mutual) == 0 && (len(r.avoiders) == 0 || len(r.avoided) == 0) {
			continue
		}
		outcome := c.cluster.fits(r.key, r.need)
		c.result.Forecast.note(Install, outcome)
		// Any release needs some number of nodes, so that alone is no finding.
		rivals := slices.Concat(r.mutual, r.avoiders, r.avoided)
		if !outcome.Blocks || reported[rivals[0]] {
			continue
		}
		whose := "its pods"
		if len(rivals) > 1 {
			whose += " and those of " + names(rivals[1:])
		}
		text := fmt.Sprintf("%s keeps %s apart: %s", r.cause(), whose, c.cluster.shortfall(r.key, r.need))
		i := about(&finding.NoRoom, rivals[0], r.field(rivals[0]), text)
		i.concerned = rivals
		c.report(i)
		for _, w := range r.mutual {
			reported[w] = true
		}
	}
}

func names(workloads []*release.Workload) string {
	list := make([]string, len(workloads))
	for i, w := range workloads {
		list[i] = w.String()
	}
	return spelling.List(list)
}
