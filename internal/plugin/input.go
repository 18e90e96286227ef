package plugin

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmvalues"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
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

// readForPolicy adds to the input the running objects that a policy must not disturb: Jobs and Pods, which
// cannot change, the workloads whose count minReplicas would set, and what podDefaults bear on.
func (r *rendering) readForPolicy(input *rules.Input, first rules.Result) error {
	reader, err := r.cluster()
	if err != nil {
		return err
	}
	if first.Settings.HasPodDefaults() {
		if input.Live, err = reader.List(r.ctx, slices.Concat(first.Release.Workloads, first.Release.Hooks), cluster.ServiceAccounts, cluster.Autoscalers); err != nil {
			return err
		}
		// The chart's own autoscalers count as it renders them now.
		input.Live = slices.DeleteFunc(input.Live, func(o *release.Object) bool {
			return o.Kind() != "ServiceAccount" && o.BelongsTo(reader.Name, reader.Namespace)
		})
	}
	raised := map[string]bool{}
	for _, f := range first.Findings {
		raised[f.Object] = raised[f.Object] || f.ID == finding.ReplicasRaised.ID
	}
	input.JobsKnown = true
	for _, w := range first.Release.Workloads {
		if !w.HasImmutablePod() && !raised[w.String()] || !w.AppliedByHelm() || w.Name() == "" {
			continue
		}
		switch live, err := reader.Get(r.ctx, w.Object); {
		case apierrors.IsForbidden(err):
			input.JobsKnown = false
		case err != nil:
			return fmt.Errorf("reading %s from the cluster: %w", w, err)
		case live != nil:
			input.Cluster.Workloads = append(input.Cluster.Workloads, release.Live(live.Node))
		}
	}
	return nil
}

// storedInput returns a revision for another pass of the rules. Patches are left out, since they may not apply twice.
func storedInput(revision *storage.Record, namespace string) rules.Input {
	values := settings.Values{Tree: helmvalues.Stored(revision)}.WithoutPatches()
	return rules.Input{Manifests: [][]byte{withHooks(revision.Manifest, revision.Hooks)}, Values: values, HooksKnown: true, Cluster: &release.Cluster{Namespace: namespace}}
}

// withHooks joins a revision's manifest and hooks into one stream.
func withHooks(manifest string, hooks []string) []byte {
	return []byte(strings.Join(append([]string{manifest}, hooks...), "\n---\n"))
}
