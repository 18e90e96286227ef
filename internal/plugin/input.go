package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// input gathers what the rules take, once Helm has rendered the manifests.
func (r *rendering) input(manifests []byte, hasHooks bool) (input rules.Input, err error) {
	if r.args.Bool("dependency-update") { // The subcharts from which values are imported may only now be there.
		if err := r.readValues(r.ctx); err != nil {
			return input, err
		}
	}
	input = rules.Input{Manifests: [][]byte{manifests}, Values: r.values, HooksKnown: hasHooks, Cluster: &release.Cluster{Namespace: r.namespace}}
	input.Cluster.Version, _ = release.ParseVersion(r.args.Value("kube-version")) // Helm has checked it.
	usesCluster := r.helm.UsesCluster(r.args)
	if hasHooks && !usesCluster {
		return input, nil
	}
	// A first run shows what is worth finding out.
	first := rules.Run(input)
	if usesCluster {
		if input.Cluster, err = r.readCluster(first); err != nil {
			return input, err
		}
	}
	if !hasHooks && (first.Findings.Has(finding.PDBAdded) || first.Findings.Has(finding.TermNarrowed)) {
		input.HiddenHooks, input.HooksKnown = r.renderHooks()
	}
	return input, nil
}

func (r *rendering) readCluster(first rules.Result) (*release.Cluster, error) {
	reader, err := r.cluster()
	if err != nil {
		return nil, err
	}
	parts := []cluster.Part{cluster.Reader.Version, cluster.Reader.Stored, cluster.Reader.DaemonSets, cluster.Reader.PDBs, cluster.Reader.CustomResources}
	if first.Findings.Has(finding.PDBAdded) || first.Findings.Has(finding.Converted) {
		parts = append(parts, cluster.Reader.Nodes, cluster.Reader.PDBRights)
	}
	live, err := reader.Read(r.ctx, first.Release.Workloads, parts...)
	if err != nil {
		return nil, err
	}
	for _, stored := range live.Stored {
		customresource.Find(stored, first.Settings) // The first run has any faults in those settings.
	}
	return live, nil
}

// renderHooks has Helm 3 render the hooks, which it keeps from a post-renderer, in a dry run of the same command.
// If that fails, the rules do as they would for the bare post-renderer.
func (r *rendering) renderHooks() (hooks []byte, ok bool) {
	args := r.args.Without("post-renderer", "post-renderer-args", "dependency-update", "no-hooks", "skip-tests", "show-only", "include-crds", "debug")
	if args.Command != "template" {
		if args = args.With("output", "json"); !args.DryRun() {
			args = args.With("dry-run", "server")
		}
	}
	var output bytes.Buffer
	dropManifests := func([]byte) ([]byte, error) { return []byte("# Only the hooks are wanted.\n"), nil }
	if r.helm.Run(r.ctx, helmcli.Call{Args: args, PostRender: dropManifests, Stdout: &output}) != nil {
		return nil, false
	}
	if args.Command == "template" {
		return output.Bytes(), true
	}
	var rendered struct {
		Hooks []struct{ Path, Manifest string }
	}
	if json.Unmarshal(output.Bytes(), &rendered) != nil {
		return nil, false
	}
	for _, hook := range rendered.Hooks {
		hooks = fmt.Appendf(hooks, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	return hooks, true
}
