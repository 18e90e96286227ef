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
	liveChecks = []func(*checker){checkLiveDrains, checkPendingPods, checkLiveRollouts, checkLiveHooks, checkLivePDBs}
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
	// recording holds the findings that judgeOnce is collecting, and recordedFor those that it has.
	recording   []recorded
	recordedFor release.Memo[[]recorded]
	backendsIn  release.Memo[[]*release.Workload]
	result      Result
}

// Run judges a release that the rules have completed. What the post-renderer refused or warned of is among the findings.
func Run(reshaped rules.Result, cluster Cluster) Result {
	r := reshaped.Release
	// Patches may have relabelled or removed pods since the rules indexed them.
	r.IndexPods()
	c := &checker{
		release: r, workloads: indexWorkloads(r), settings: reshaped.Settings, server: reshaped.Cluster, cluster: cluster,
		mayHaveOperatorPods: sync.OnceValue(r.MayHaveOperatorPods), seen: map[finding.Finding]bool{},
		recordedFor: release.NewMemo[[]recorded](r), backendsIn: release.NewMemo[[]*release.Workload](r), result: Result{Cluster: cluster},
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
