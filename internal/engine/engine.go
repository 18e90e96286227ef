// Package engine runs the whole filter: read, index, resolve settings, run rules.
package engine

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Options are what a run takes beside the manifests.
type Options struct {
	Values       settings.Values
	Live         rules.LiveSelector
	OtherBudgets rules.OtherBudgets

	onRead func(*release.Release) // before any edit
}

// Run reshapes a release. The error is a finding.Failure. After a refusal the
// pass is still whole, and shows what was refused; after a fault it is not.
func Run(manifests []byte, options Options) (*rules.Pass, error) {
	return RunAll([][]byte{manifests}, options)
}

// RunAll is Run for a release that comes in several inputs.
func RunAll(manifests [][]byte, options Options) (*rules.Pass, error) {
	pass := run(manifests, options, false)
	if successors := pass.HandingOver(); len(successors) > 0 {
		// A run of its own gives the old workload exactly as it was, so that its pods do not restart.
		pass.KeepForHandover(successors, run(manifests, options, true).Release)
	}
	return pass, failure(pass)
}

func run(manifests [][]byte, options Options, beforeHandover bool) *rules.Pass {
	pass := read(options, manifests...)
	sound := len(pass.Findings) == 0
	pass.PatchRendered()
	findWorkloads(pass)
	// Without all workloads and settings, matching would report faults that are none.
	// Helm 4's SDK can send hooks alone, and the rest in another call.
	if len(pass.Faults) > 0 || !pass.HasRegularObjects() {
		return pass
	}
	resolve(pass, beforeHandover)
	if sound {
		pass.Apply()
	}
	return pass
}

func read(options Options, inputs ...[]byte) *rules.Pass {
	pass := &rules.Pass{Release: release.Read(inputs...), Live: options.Live, OtherBudgets: options.OtherBudgets}
	if options.onRead != nil {
		options.onRead(pass.Release)
	}
	pass.Layers, pass.Findings = settings.Load(options.Values, pass.TakeCarriers())
	return pass
}

func findWorkloads(pass *rules.Pass) {
	pass.FindWorkloads()
	pass.Findings = append(pass.Findings, customresource.Find(pass.Release, pass.Layers)...)
}

func resolve(pass *rules.Pass, beforeHandover bool) {
	workloads := slices.DeleteFunc(slices.Clone(pass.Workloads), func(w *release.Workload) bool { return w.PodSpec().Type() != yamldoc.Map && !w.Kind.Reshapable() })
	subjects := make([]*settings.Subject, len(workloads))
	for i, w := range workloads {
		subjects[i] = w.Subject()
	}
	resolved, faults := pass.Layers.Resolve(subjects)
	pass.Findings = append(pass.Findings, faults...)
	for i, w := range workloads {
		if !resolved[i].Skipped() {
			w.Overrides = resolved[i].Levels
		}
		if !w.Kind.Reshapable() {
			continue
		}
		if w.Settings = resolved[i]; beforeHandover && w.Settings.HandoverFrom != "" {
			w.Settings.Kind, w.Settings.HandoverFrom = w.Settings.HandoverFrom, ""
		}
	}
}

func failure(pass *rules.Pass) error { return finding.Fail(slices.Concat(pass.Faults, pass.Findings)) }

// IsolateTests edits only the test pods among hooks, against manifests that are already reshaped.
// The pass has the manifests as its first input, and then each hook.
func IsolateTests(manifests []byte, hooks [][]byte, options Options) (*rules.Pass, error) {
	pass := read(options, append([][]byte{manifests}, hooks...)...)
	findWorkloads(pass)
	pass.IsolateTests()
	return pass, failure(pass)
}
