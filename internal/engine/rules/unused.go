package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
)

// uses tracks the top-level settings, which hold for every workload that
// supports them and are a mistake only if none does.
type uses struct {
	taken    map[string]bool
	declined []declined
}

type declined struct {
	origin          settings.Origin
	problem, remedy string
}

// take notes that a setting had an effect.
func (c *ruleContext) take(origin settings.Origin) {
	if c.uses.taken == nil {
		c.uses.taken = map[string]bool{}
	}
	c.uses.taken[origin.ID()] = true
}

// decline notes that a workload does not support a setting.
func (c *ruleContext) decline(origin settings.Origin, problem, remedy string) {
	switch {
	case origin.Optional():
	case origin.PerWorkload():
		c.fault(origin, problem, remedy)
	default:
		c.uses.declined = append(c.uses.declined, declined{origin, problem, remedy})
	}
}

// supports reports whether the workload has the field that a setting needs,
// and takes or declines the setting if the user gave it.
func (c *ruleContext) supports(w *release.Workload, setting, field string) bool {
	supported := w.Supports(field)
	if origin, given := w.Settings.Origin(setting); given && supported {
		c.take(origin)
	} else if given {
		c.decline(origin, w.String()+" has no field for it", "remove it, or name the field under reshape.customWorkloads")
	}
	return supported
}

func reportUnusedSettings(c *ruleContext) {
	for _, d := range c.uses.declined {
		if !c.uses.taken[d.origin.ID()] {
			c.fault(d.origin, d.problem, d.remedy)
			c.take(d.origin)
		}
	}
}
