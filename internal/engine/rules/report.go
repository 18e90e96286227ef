package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// report records a finding about a field of a workload.
func (p *Pass) report(d *finding.Declaration, w *release.Workload, field string, args ...any) {
	field, held := w.Locate(field)
	if held || d.Severity != finding.Change {
		p.reportOn(d, w.Anchor(), field, w, args...)
	}
}

// reportOn records a finding about any object. It arises from the settings of cause.
func (p *Pass) reportOn(d *finding.Declaration, o *release.Object, field string, cause *release.Workload, args ...any) {
	if d.Severity == finding.Change || d.Final || !p.Accepts(d, cause) {
		p.Findings = append(p.Findings, d.New(o.String(), field, cause.Name(), args...))
	}
}

// Accepts reports whether `allow` lists a finding for the workload.
func (p *Pass) Accepts(d *finding.Declaration, w *release.Workload) bool {
	if w.Settings != nil {
		return w.Settings.Allows(d.ID)
	}
	return p.Layers.Allows(d.ID, w.Source)
}

func (p *Pass) fault(origin settings.Origin, problem, remedy string) {
	p.Findings = append(p.Findings, origin.Fault(problem, remedy))
}

// uses tracks the top-level settings, which hold for every workload that can
// express them and are a mistake only if none can.
type uses struct {
	taken    map[string]bool
	declined []declined
}

type declined struct {
	origin          settings.Origin
	problem, remedy string
}

// take notes that a setting had an effect.
func (p *Pass) take(origin settings.Origin) {
	if p.uses.taken == nil {
		p.uses.taken = map[string]bool{}
	}
	p.uses.taken[origin.ID()] = true
}

// decline notes that a workload cannot express a setting.
func (p *Pass) decline(origin settings.Origin, problem, remedy string) {
	if origin.Aimed() {
		p.fault(origin, problem, remedy)
	} else {
		p.uses.declined = append(p.uses.declined, declined{origin, problem, remedy})
	}
}

// expresses reports whether the workload has the field that a setting needs,
// and takes or declines the setting if the user gave it.
func (p *Pass) expresses(w *release.Workload, setting, field string) bool {
	_, held := w.Locate(field)
	if origin, given := w.Settings.Origin(setting); given && held {
		p.take(origin)
	} else if given {
		p.decline(origin, w.String()+" has no field for it", "remove it, or name the field under reshape.customWorkloads")
	}
	return held
}

func reportUnusedSettings(p *Pass) {
	for _, d := range p.uses.declined {
		if !p.uses.taken[d.origin.ID()] {
			p.fault(d.origin, d.problem, d.remedy)
			p.take(d.origin)
		}
	}
}
