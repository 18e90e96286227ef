package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmvalues"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// editHooks is rules.Input.IsolateHooks with the cluster's ServiceAccounts, which it reads only if a hook gets podDefaults.
func (in *invocation) editHooks(ctx context.Context, manifest string, hooks []string, values settings.Values) (edited []string, findings finding.List, err error) {
	input := rules.Input{Values: values, Cluster: &release.Cluster{Namespace: in.namespace}}
	if edited, findings = input.IsolateHooks(manifest, hooks); findings.Has(finding.PodDefaulted) && in.helm.UsesCluster(in.args) {
		reader, err := in.cluster()
		if err == nil {
			input.Live, err = reader.List(ctx, release.ReadWorkloads(withHooks("", hooks), in.namespace).Hooks, cluster.ServiceAccounts)
		}
		if err != nil {
			return nil, nil, err
		}
		edited, findings = input.IsolateHooks(manifest, hooks)
	}
	return edited, findings, nil
}

// isolateTests strips the labels of the test pods in a stored revision.
func (in *invocation) isolateTests(ctx context.Context, releases *storage.Store, revision *storage.Record) error {
	if revision.Status.Pending() {
		return fmt.Errorf("release %s is %s", revision.Name, revision.Status)
	}
	hooks, findings, err := in.editHooks(ctx, revision.Manifest, revision.Hooks, settings.Values{Tree: helmvalues.Stored(revision)})
	if err = cmp.Or(err, findings.Err()); err != nil {
		return err
	}
	in.warn(findings)
	if slices.Equal(hooks, revision.Hooks) {
		return nil
	}
	revision.Hooks = hooks
	return releases.Update(ctx, revision)
}

// isolateHiddenTests follows an install or an upgrade by Helm 3, which shows a
// post-renderer no hooks. The release stands either way, so a failure is only a
// warning.
func (r *rendering) isolateHiddenTests() {
	if r.helm.Major != 3 || r.args.DryRun() || r.reshaped == nil || r.ctx.Err() != nil {
		return
	}
	releases, revision, err := r.newestRevision()
	if err == nil && (r.previous == nil || revision.Revision > r.previous.Revision) { // A refused upgrade stores none.
		err = r.isolateTests(r.ctx, releases, revision)
	}
	if err != nil && !errors.Is(err, storage.ErrNotFound) { // --atomic removes a failed install.
		fmt.Fprintf(r.stderr, "warning: the test pods keep their labels, so run the tests with `helm reshape test`: %v\n", err)
	}
}
