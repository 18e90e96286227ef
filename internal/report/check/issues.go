package check

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// issue is a finding, with the workloads whose settings may accept it.
type issue struct {
	finding.Finding
	source, namespace string
	concerned         []*release.Workload
}

// about starts an issue with a field of a workload.
func about(d *finding.Declaration, w *release.Workload, field string, args ...any) issue {
	field, _ = w.Locate(field)
	return aboutObject(d, w.Resource(), field, []*release.Workload{w}, args...)
}

// aboutObject starts an issue with any object. Its remedy speaks of the first workload concerned.
func aboutObject(d *finding.Declaration, o *release.Object, field string, concerned []*release.Workload, args ...any) issue {
	name := ""
	if len(concerned) > 0 {
		name = concerned[0].Name()
	}
	return issue{d.New(o.String(), field, name, args...), o.Source, o.Namespace(), concerned}
}

func (c *checker) report(i issue) {
	i.Object = c.qualified(i.namespace, i.Object)
	accepts := func(w *release.Workload) bool { return w.Allows(i.ID, c.settings) }
	c.record(i.Finding, slices.ContainsFunc(i.concerned, accepts) || len(i.concerned) == 0 && c.settings.Allows(i.ID, i.source))
}

func (c *checker) qualified(namespace, object string) string {
	if c.qualifies && namespace != "" {
		return namespace + "/" + object
	}
	return object
}

// recorded is a finding, and whether the settings allow it.
type recorded struct {
	finding.Finding
	allowed bool
}

// judgeOnce runs a check of an object that selects pods, or repeats what it found for an earlier object with that scope.
// variant names the check, and spells out all else that it reads of the object.
func (c *checker) judgeOnce(o *release.Object, scope release.Scope, variant string, judge func()) {
	for _, v := range c.recordedFor.GetVariant(scope, variant, func() []recorded {
		c.recording = []recorded{}
		defer func() { c.recording = nil }()
		judge()
		return c.recording
	}) {
		v.Object = c.qualified(o.Namespace(), o.String())
		c.record(v.Finding, v.allowed)
	}
}

// predict notes an outcome for a stage, and reports the issue unless the stage passes: as an error if it blocks.
func (c *checker) predict(stage Stage, outcome Outcome, i issue) {
	c.result.Forecast.note(stage, outcome)
	if outcome.Blocks {
		i.Severity = finding.Error
	}
	if outcome != passes {
		c.report(i)
	}
}

func (c *checker) record(f finding.Finding, allowed bool) {
	if c.recording != nil {
		c.recording = append(c.recording, recorded{f, allowed})
		return
	}
	switch {
	case c.seen[f]:
	case allowed:
		c.result.Allowed++
	default:
		c.result.Findings = append(c.result.Findings, f)
	}
	c.seen[f] = true
}
