// Package check finds what will hurt in a release, and predicts whether it
// installs, passes its tests, upgrades and drains on a cluster of a given size, or on real nodes.
package check

import (
	"cmp"
	"slices"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checks hold on any cluster.
var checks = []func(*checker){
	checkAPIs,
	checkTestSelections,
	checkRolloutDowntime,
	checkVolumes,
	checkCordons,
	checkTraffic,
	checkJobEndpoints,
	checkAutoscalers,
	checkSelectors,
}

// forecasts are for a number of nodes that are alike, and liveChecks take their place on real ones.
var (
	forecasts  = []func(*checker){(*checker).groupExclusions, checkCapacity, checkSpreads, checkHooks, checkRollouts, checkPDBs, checkInlinePDBs}
	liveChecks = []func(*checker){checkLiveDrains, checkLiveRoom, checkLivePDBs}
)

// rechecked are the post-renderer's own warnings, which a check finds with the cluster in view.
var rechecked = []string{finding.RolloutDeadlock.ID, finding.CordonTolerated.ID}

// Result is what the checks found.
type Result struct {
	// Findings has the errors first, and leaves out what `allow` lists.
	Findings []finding.Finding
	// Allowed counts those left out.
	Allowed  int
	Cluster  Cluster
	Forecast Forecast
	// Nodes is nil unless the real ones are known, and Unread names the resources that could not be read there.
	Nodes  []Node
	Unread []string
}

type checker struct {
	release   *release.Release
	workloads workloadIndex
	settings  settings.Layers
	server    *release.Cluster
	cluster   Cluster
	// live is nil unless the real nodes are known.
	live *scheduler.Cluster
	// qualifies is true where objects of several namespaces are checked, and each is named with its own.
	qualifies bool
	groups    []*exclusionGroup
	// groupsOf holds those in which a workload's pods exclude each other.
	groupsOf            map[*release.Workload][]*exclusionGroup
	mayHaveOperatorPods func() bool
	seen                map[finding.Finding]bool
	// verdicts are those that judgeOnce is collecting, and verdictsOn those that it has.
	verdicts   []verdict
	verdictsOn release.Memo[[]verdict]
	backendsIn release.Memo[[]*release.Workload]
	result     Result
}

// Run judges a release that the rules have completed. What the post-renderer refused or warned of is among the findings.
func Run(reshaped rules.Result, cluster Cluster) Result {
	r := reshaped.Release
	// Patches may have relabelled or removed pods since the rules indexed them.
	r.IndexPods()
	c := &checker{
		release: r, workloads: indexWorkloads(r), settings: reshaped.Settings, server: reshaped.Cluster, cluster: cluster,
		mayHaveOperatorPods: sync.OnceValue(r.MayHaveOperatorPods), seen: map[finding.Finding]bool{},
		verdictsOn: release.NewMemo[[]verdict](r), backendsIn: release.NewMemo[[]*release.Workload](r), result: Result{Cluster: cluster},
	}
	for _, f := range reshaped.Findings {
		if f.Severity.IsRisk() && !slices.Contains(rechecked, f.ID) {
			c.record(f, false)
		}
		if f.Severity == finding.Error {
			c.result.Forecast.note(Install, blocked)
		}
	}
	c.dropUnservedFields()
	first := forecasts
	if c.server.Snapshot != nil {
		c.useSnapshot(reshaped)
		first = liveChecks
	}
	for _, check := range slices.Concat(first, checks) {
		check(c)
	}
	slices.SortStableFunc(c.result.Findings, func(a, b finding.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	return c.result
}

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

type verdict struct {
	finding.Finding
	allowed bool
}

// judgeOnce runs a check of an object that selects pods, or repeats what it found for an earlier object with that scope.
// variant names the check, and spells out all else that it reads of the object.
func (c *checker) judgeOnce(o *release.Object, scope release.Scope, variant string, judge func()) {
	for _, v := range c.verdictsOn.GetVariant(scope, variant, func() []verdict {
		c.verdicts = []verdict{}
		defer func() { c.verdicts = nil }()
		judge()
		return c.verdicts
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
	if c.verdicts != nil {
		c.verdicts = append(c.verdicts, verdict{f, allowed})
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
