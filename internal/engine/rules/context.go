package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// ruleContext is what a rule is given.
type ruleContext struct {
	input    Input
	release  *release.Release
	settings settings.Layers
	cluster  *release.Cluster
	findings finding.List

	// managed are the workloads that settings apply to, and converted those whose kind this run changed.
	managed, converted []*release.Workload
	// formerServices finds those that were StatefulSets by their serviceName.
	formerServices map[string]*release.Workload
	// surged holds the new DaemonSets whose chart let a new pod start beside an old one.
	surged map[*release.Workload]bool
	// raised holds those that minReplicas has given more pods.
	raised map[*release.Workload]bool
	// unchanged has the stored pod template of each workload that only defaults would restart,
	// and firstDefault the index of the first finding that is a default's.
	unchanged    map[*release.Workload]*yamldoc.Node
	firstDefault int
	// testConflicts are the test pods that losing labels did not free.
	testConflicts []testConflict
	// placedByChart holds those that have anti-affinity or a spread before any setting.
	placedByChart map[*release.Workload]bool
	pdbs          pdbCoverage
	patches       []*patch
	uses          uses
	// renderOldKinds takes each `handoverFrom` for the kind to render.
	renderOldKinds bool
	// badSettings is true if they could not be decoded, and stopped if no more rules may run.
	badSettings, stopped bool
}

// report records a finding about a field of a workload.
func (c *ruleContext) report(d *finding.Declaration, w *release.Workload, field string, args ...any) {
	field, supported := w.Locate(field)
	if supported || d.Severity != finding.Change {
		c.reportOn(d, w.Resource(), field, w, args...)
	}
}

// reportOn records a finding about any object. It arises from the settings of cause.
func (c *ruleContext) reportOn(d *finding.Declaration, o *release.Object, field string, cause *release.Workload, args ...any) {
	if !d.Severity.IsRisk() || d.Final || !c.allows(d, cause) {
		c.findings.Add(d.New(o.String(), field, cause.Name(), args...))
	}
}

// allows reports whether `allow` lists a finding for the workload.
func (c *ruleContext) allows(d *finding.Declaration, w *release.Workload) bool {
	return w.Allows(d.ID, c.settings)
}

// refuseDropped reports a field that a setting asks for and the server would drop.
func refuseDropped(c *ruleContext, since int, o *release.Object, field string, cause *release.Workload) {
	if c.cluster.Before(since) {
		c.reportOn(finding.FieldDropped, o, field, cause, since, c.cluster.Version)
	}
}

func (c *ruleContext) fault(origin settings.Origin, problem, remedy string) {
	c.findings.Add(origin.Fault(problem, remedy))
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), not(keep))
}

func not[T any](test func(T) bool) func(T) bool { return func(value T) bool { return !test(value) } }

func groupBy[T any, K comparable](all []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, value := range all {
		groups[key(value)] = append(groups[key(value)], value)
	}
	return groups
}
