// Package rules reshapes a release, one rule a file. A rule sees the whole release, its settings and
// perhaps the cluster. It does no I/O, and reports each edit as a finding.
package rules

import (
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
	// testsOnly edits only test pods, against manifests that are already reshaped.
	testsOnly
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
		{loadSettings, []Mode{AsIs, testsOnly}},
		{run: patchRendered},
		{findWorkloads, []Mode{AsIs, testsOnly}},
		{resolveSettings, []Mode{AsIs}},
		{run: listManaged},
		// What the pods are.
		{run: extractEmbedded},
		{run: overridePods},
		{run: convertKinds},
		{run: patchConverted},
		{indexPods, []Mode{testsOnly}},
		{run: labelDaemonSets},
		{run: followReferences},
		{run: addHeadlessServices},
		{run: setReplicas},
		{run: dropCordonTolerations},
		{run: setStrategies},
		// How they are kept available.
		{run: setPDBs},
		{run: setPlacement},
		{run: unblockRollouts},
		{run: setTraffic},
		{run: refuseHarmfulConversions},
		{run: refuseOperatorLimits},
		// How tests stay out of their way.
		{run: narrowAntiAffinity},
		{isolateTests, []Mode{testsOnly}},
		// What is left.
		{run: writeBackEmbedded},
		{run: patchAdded},
		{run: reportUnusedSettings},
		{run: keepOldKinds},
	}
}

// Input is all that a run depends on.
type Input struct {
	// Manifests are one release together.
	Manifests [][]byte
	Values    settings.Values
	// Namespace is the release's, and "" where it is not known.
	Namespace string
	// Cluster is nil for the bare post-renderer.
	Cluster *release.Cluster
	Mode    Mode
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
	Findings finding.List
}

// Run runs the rules.
func Run(input Input) Result { return run(&ruleContext{input: input}) }

func run(c *ruleContext) (result Result) {
	c.release, c.cluster = release.Read(&c.findings, c.input.Manifests...), c.input.Cluster
	if c.input.KeepOriginal {
		result.Original = c.release.Snapshot()
	}
	for _, rule := range order() {
		if !c.stopped && (c.input.Mode == Reshape || slices.Contains(rule.alsoIn, c.input.Mode)) {
			rule.run(c)
		}
	}
	if result.Original != nil {
		findWorkloads(&ruleContext{release: result.Original, settings: c.settings})
	}
	result.Release, result.Settings, result.Findings = c.release, c.settings, c.findings
	return result
}
