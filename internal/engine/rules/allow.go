package rules

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// completeAllowRemedies makes the line that lifts a refusal list all that the workload needs, since
// setting a list replaces it: what it allows already, and its other refusals.
func completeAllowRemedies(c *ruleContext) {
	const opening = ".allow={"
	needed := map[string][]string{} // by the workload's settings
	pathIn := func(f finding.Finding) string {
		before, _, found := strings.Cut(f.Remedy, opening)
		if !found {
			return ""
		}
		return before[strings.LastIndex(before, " ")+1:]
	}
	for _, f := range c.findings.Of(finding.Error) {
		needed[pathIn(f)] = append(needed[pathIn(f)], f.ID)
	}
	if delete(needed, ""); len(needed) == 0 {
		return
	}
	for _, w := range c.managed {
		for _, id := range w.Settings.Allow {
			needed[finding.PathOf(w.Name())] = append(needed[finding.PathOf(w.Name())], string(id))
		}
	}
	for i, f := range c.findings {
		if ids := slices.Compact(slices.Sorted(slices.Values(needed[pathIn(f)]))); len(ids) > 1 {
			// The quotes keep a shell from expanding the braces.
			c.findings[i].Remedy = strings.Replace(f.Remedy, opening+f.ID+"}", ".allow='{"+strings.Join(ids, ",")+"}'", 1)
		}
	}
}
