// Package rules reshapes a release, one rule a file. A rule sees the whole release, its settings and
// perhaps the cluster. It does no I/O, and reports each edit as a finding.
package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Mode chooses which rules run.
type Mode int

// The modes.
const (
	// Reshape runs them all.
	Reshape Mode = iota
	// AsIs reads the release and its settings, and edits nothing.
	AsIs
	// storedHooks edits only the hooks that Helm 3 runs from a stored revision, against manifests that are already reshaped.
	storedHooks
	// hooksOnly is what Reshape becomes for input that holds nothing else.
	hooksOnly
)

type rule struct {
	run func(*ruleContext)
	// alsoIn lists the modes, beside Reshape, in which it runs.
	alsoIn []Mode
}

// order is the sequence of rules. Each may rely on those above it.
func order() []rule {
	return []rule{
		// What the release holds.
		{loadSettings, []Mode{AsIs, storedHooks}},
		{run: patchRendered},
		{run: readHiddenHooks},
		{findWorkloads, []Mode{AsIs, storedHooks}},
		{resolveSettings, []Mode{AsIs, storedHooks, hooksOnly}},
		{run: listManaged},
		// What the pods are.
		{run: extractEmbedded},
		{overridePods, []Mode{storedHooks, hooksOnly}},
		{run: refuseSingletons},
		{run: convertKinds},
		{run: patchConverted},
		{indexPods, []Mode{storedHooks}},
		{run: labelDaemonSets},
		{run: followReferences},
		{run: addHeadlessServices},
		{run: dropCordonTolerations},
		{run: setReplicas},
		{run: setStrategies},
		{run: raiseReplicas},
		// How the settings keep them available.
		{run: setPDBs},
		{run: setPlacement},
		{run: setTraffic},
		{run: surgeBehindLocalServices},
		{run: refuseHarmfulConversions},
		{run: refuseOperatorLimits},
		// The defaults. From here on, an edit to a pod template waits unless the pods restart anyway.
		{run: findUnchangedPods},
		{run: boundDeadNodeTolerations},
		{run: avoidVirtualNodes},
		{run: addDefaults},
		{run: unblockRollouts},
		{run: narrowForHiddenHooks},
		{isolateTests, []Mode{storedHooks}},
		{run: narrowForHooks},
		{run: keepUnchangedPods},
		{reportTestConflicts, []Mode{storedHooks}},
		// What is left.
		{run: writeBackEmbedded},
		{run: patchAdded},
		{run: reportUnusedSettings},
		{run: keepOldKinds},
		{run: completeAllowRemedies},
	}
}

// Input is all that a run depends on.
type Input struct {
	// Manifests are one release together.
	Manifests [][]byte
	Values    settings.Values
	// Cluster is nil where nothing is known of it, as for the bare post-renderer.
	Cluster *release.Cluster
	// HooksKnown is true if the manifests and HiddenHooks hold all of the release's hooks, and
	// test pods will lose their labels. Manifests that hold any hook show that by themselves.
	HooksKnown bool
	// HiddenHooks are those that Helm 3 keeps from a post-renderer. The rules only take them into account.
	HiddenHooks []byte
	// HooksUnreachable is true under Helm 3, which runs the hooks of an install or an upgrade as the chart rendered them.
	HooksUnreachable bool
	// HooksPersist is true where hooks may be applied like any other object, as kubectl does, and not created afresh.
	HooksPersist bool
	// JobsKnown is true if Cluster.Workloads has each of the release's Jobs and Pods that exists.
	JobsKnown bool
	// Live holds the cluster's ServiceAccounts and HorizontalPodAutoscalers that podDefaults must not disturb.
	Live []*release.Object
	Mode Mode
	// KeepOriginal asks for Result.Original.
	KeepOriginal bool
}

// Result is a release after the rules. Findings.Err() says whether it may be applied. After a
// refusal the release is complete, and shows what was refused; after bad input or settings it is not.
type Result struct {
	Release *release.Release
	// Original is the release as it was read.
	Original *release.Release
	Settings settings.Layers
	Cluster  *release.Cluster
	Findings finding.List
}

// Run runs the rules.
func Run(input Input) Result { return run(&ruleContext{input: input}) }

func run(c *ruleContext) (result Result) {
	c.release, c.cluster = release.Read(&c.findings, c.input.Manifests...), cmp.Or(c.input.Cluster, &release.Cluster{})
	if c.input.KeepOriginal {
		result.Original = c.release.Copy()
	}
	for _, rule := range order() {
		if !c.stopped && (c.input.Mode == Reshape || slices.Contains(rule.alsoIn, c.input.Mode)) {
			rule.run(c)
		}
	}
	if result.Original != nil {
		findWorkloads(&ruleContext{release: result.Original, settings: c.settings})
	}
	result.Release, result.Settings, result.Cluster, result.Findings = c.release, c.settings, c.cluster, c.findings
	return result
}
