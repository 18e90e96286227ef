// Package postrender is helm-reshape as a library. A Renderer is a PostRenderer for the SDK of
// Helm 3 and of Helm 4, so it can be handed to an install or an upgrade.
package postrender

import (
	"bytes"
	"fmt"
	"io"
	"reflect"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Renderer reshapes releases. The zero value applies the defaults. It is safe for concurrent use.
type Renderer struct {
	// Values is a whole Helm values tree. Only `reshape` and `global.reshape` are read.
	Values map[string]any
	// LiveSelector, if set, returns the matchLabels of the DaemonSet of that name
	// in the cluster, or nil. namespace is "" where the manifest has none.
	LiveSelector func(namespace, name string) (map[string]string, error)
	// OtherBudgets, if set, returns the manifests of the PodDisruptionBudgets that
	// are in the cluster and not of this release. Pods that they cover get no second one.
	OtherBudgets func(namespace string) ([]byte, error)
	// Settings are the same as `reshape` in Values, typed. Those that are set win.
	Settings valuesschema.Settings
	// OnWarning, if set, is given each warning of Run, which Helm's interface has no place for.
	OnWarning func(Finding)
}

// Result is a reshaped release.
type Result struct {
	// Findings lists each change and each warning.
	Findings []Finding
	pieces   [][]byte
}

// Bytes returns the manifests.
func (r *Result) Bytes() []byte { return bytes.Join(r.pieces, nil) }

// WriteTo writes the manifests.
func (r *Result) WriteTo(w io.Writer) (int64, error) { return bytes.NewReader(r.Bytes()).WriteTo(w) }

// Run is Render for Helm.
func (r *Renderer) Run(manifests *bytes.Buffer) (*bytes.Buffer, error) {
	result, err := r.Render(manifests.Bytes())
	if err != nil {
		return nil, err
	}
	for _, f := range result.Findings {
		if f.Severity == Warning && r.OnWarning != nil {
			r.OnWarning(f)
		}
	}
	return bytes.NewBuffer(result.Bytes()), nil
}

// Render reshapes manifests. The result refers to them, so they must not change while it is in use.
func (r *Renderer) Render(manifests []byte) (*Result, error) {
	values, err := r.values()
	if err != nil {
		return nil, err
	}
	input := rules.Input{Manifests: [][]byte{manifests}, Values: values}
	result := rules.Run(input)
	if r.LiveSelector != nil || r.OtherBudgets != nil {
		if input.Cluster, err = r.readCluster(result.Release.Workloads); err != nil {
			return nil, fmt.Errorf("reading from the cluster: %w", err)
		}
		result = rules.Run(input)
	}
	if err := failure(result.Findings); err != nil {
		return nil, err
	}
	return &Result{convert[Finding](result.Findings.Of(Change, Warning)), result.Release.Pieces(0)}, nil
}

// IsolateTests returns the hooks, in order, with their test pods freed from the
// selectors in an already reshaped manifest. Helm 3 shows a post-renderer no hooks.
func (r *Renderer) IsolateTests(manifest string, hooks []string) ([]string, []Finding, error) {
	values, err := r.values()
	if err != nil {
		return nil, nil, err
	}
	isolated, findings := rules.Input{Values: values}.IsolateHooks(manifest, hooks)
	if err := failure(findings); err != nil {
		return nil, nil, err
	}
	return isolated, convert[Finding](findings), nil
}

func (r *Renderer) values() (settings.Values, error) {
	values, err := settings.FromTree(r.Values)
	if err != nil || reflect.ValueOf(r.Settings).IsZero() { // An empty map would replace, and so hide, a `reshape` that is no map.
		return values, err
	}
	typed, err := settings.FromTree(map[string]any{settings.Key: r.Settings})
	values.Tree = settings.Merge(values.Tree, typed.Tree)
	return values, err
}

// readCluster asks the caller's functions about the workloads.
func (r *Renderer) readCluster(workloads []*release.Workload) (*release.Cluster, error) {
	cluster, asked := &release.Cluster{}, map[string]bool{}
	for _, w := range workloads {
		if r.LiveSelector != nil && w.Kind.PerNode {
			selector, err := r.LiveSelector(w.Namespace(), w.Name())
			if err != nil {
				return nil, err
			}
			live := release.NewObject("apps/v1", w.Kind.Name, w.Name(), w.Object)
			live.Ensure("spec", "selector").Set("matchLabels", selector)
			cluster.Workloads = append(cluster.Workloads, release.Live(live))
		}
		if r.OtherBudgets != nil && !asked[w.Namespace()] {
			asked[w.Namespace()] = true
			manifests, err := r.OtherBudgets(w.Namespace())
			if err != nil {
				return nil, err
			}
			for _, pdb := range release.ReadStored(manifests, "").PDBs() {
				pdb.Node.Ensure("metadata").Set("namespace", w.Namespace())
				cluster.PDBs = append(cluster.PDBs, pdb)
			}
		}
	}
	return cluster, nil
}
