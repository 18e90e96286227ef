// Package postrender is helm-reshape as a library. A Renderer has the method
// set of Helm's PostRenderer, so an SDK user can hand it to an install or an upgrade.
package postrender

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/helm-reshape/helm-reshape/internal/engine"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Finding is one change, risk or fault.
type Finding = finding.Finding

// Severity says which of those a finding is.
type Severity = finding.Severity

// The severities, mildest first.
const (
	Change  = finding.Change
	Warning = finding.Warning
	Error   = finding.Error
)

// Failure is the error for bad settings, bad input or a refusal. It lists every cause.
type Failure = finding.Failure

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
	return bytes.NewBuffer(result.Bytes()), nil
}

// Render reshapes manifests. The result refers to them, so they must not change while it is in use.
func (r *Renderer) Render(manifests []byte) (*Result, error) {
	options, err := r.options()
	if err != nil {
		return nil, err
	}
	var lookupErr error
	if r.LiveSelector != nil {
		options.Live = func(namespace, name string) map[string]string {
			selector, err := r.LiveSelector(namespace, name)
			lookupErr = errors.Join(lookupErr, err)
			return selector
		}
	}
	if r.OtherBudgets != nil {
		byNamespace := map[string]*release.Release{}
		options.OtherBudgets = func(namespace string) []release.Budget {
			if byNamespace[namespace] == nil {
				manifests, err := r.OtherBudgets(namespace)
				byNamespace[namespace], lookupErr = release.Read(manifests), errors.Join(lookupErr, err)
			}
			return byNamespace[namespace].Budgets()
		}
	}
	pass, err := engine.Run(manifests, options)
	if lookupErr != nil {
		return nil, fmt.Errorf("reading from the cluster: %w", lookupErr)
	}
	if err != nil {
		return nil, err
	}
	return &Result{pass.Findings, pass.Pieces(0)}, nil
}

// IsolateTests returns the hooks, in order, with their test pods freed from the
// selectors in an already reshaped manifest. Helm 3 shows a post-renderer no hooks.
func (r *Renderer) IsolateTests(manifest string, hooks []string) ([]string, []Finding, error) {
	options, err := r.options()
	if err != nil {
		return nil, nil, err
	}
	inputs := make([][]byte, len(hooks))
	for i, hook := range hooks {
		inputs[i] = []byte(hook)
	}
	pass, err := engine.IsolateTests([]byte(manifest), inputs, options)
	if err != nil {
		return nil, nil, err
	}
	isolated := make([]string, len(hooks))
	for i := range hooks {
		isolated[i] = string(bytes.Join(pass.Pieces(i+1), nil))
	}
	return isolated, pass.Findings, nil
}

func (r *Renderer) options() (engine.Options, error) {
	values, err := settings.FromTree(r.Values)
	return engine.Options{Values: values}, err
}

// ExitCode gives the command's exit status for an error: 0 for none, 1 for a
// refusal, and 2 for anything else, such as bad settings or input.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	if failure, ok := errors.AsType[Failure](err); ok && failure.IsRefusal() {
		return 1
	}
	return 2
}
