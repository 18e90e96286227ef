package plugin

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// input gathers what the rules take, once Helm has rendered the manifests.
func (r *rendering) input(manifests []byte, hasHooks bool) (input rules.Input, err error) {
	if r.args.Bool("dependency-update") { // The subcharts from which values are imported may only now be there.
		if err := r.readValues(); err != nil {
			return input, err
		}
	}
	input = rules.Input{Manifests: [][]byte{manifests}, Values: r.values, HooksKnown: hasHooks, Cluster: &release.Cluster{Namespace: r.namespace}}
	input.Cluster.Version, _ = release.ParseVersion(r.args.Value("kube-version")) // Helm has checked it.
	input.HooksUnreachable = r.hooksUnreachable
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
		if err := r.readForPolicy(&input, first); err != nil {
			return input, err
		}
	}
	if !hasHooks && (first.Settings.HasPodDefaults() || first.Findings.Has(finding.PDBAdded) || first.Findings.Has(finding.TermNarrowed)) {
		if input.HiddenHooks = r.hiddenHooks; input.HiddenHooks == nil {
			input.HiddenHooks = r.renderHooks()
		}
		input.HooksKnown = input.HiddenHooks != nil
	}
	return input, nil
}

func (r *rendering) readCluster(first rules.Result) (*release.Cluster, error) {
	reader, err := r.cluster()
	if err != nil {
		return nil, err
	}
	parts := []cluster.Part{cluster.Reader.Version, cluster.Reader.Stored, cluster.Reader.PDBs, cluster.Reader.CustomResources}
	if r.args.Command == "upgrade" && r.args.DryRun() { // which says whose pods restart
		parts = append(parts, cluster.Reader.Workloads)
	} else {
		parts = append(parts, cluster.Reader.DaemonSets)
	}
	if first.Findings.Has(finding.PDBAdded) || first.Findings.Has(finding.Converted) || first.Findings.Has(finding.ReplicasRaised) {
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
