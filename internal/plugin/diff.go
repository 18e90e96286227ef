package plugin

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
	"github.com/helm-reshape/helm-reshape/internal/report/explain"
)

const aboutDiff = `Show what an upgrade would change against the stored revision: each workload and
whether its pods restart, the handover's plan, and a diff. Secrets are masked.`

func newDiffCommand() *cobra.Command {
	flags := cli.NewFlagSet()
	exitCode, write := flags.Bool("exit-code", false, "exit 1 if there is a difference"), cli.AddOutputFlag(flags)
	return reviewing("upgrade", aboutDiff, flags, &cobra.Command{
		Use:     "diff RELEASE CHART",
		Short:   "Show what an upgrade would change, and what restarts",
		Example: "  helm reshape diff web ./chart --reuse-values --set reshape.kind=DaemonSet",
	}, withChart(func(r *rendering) error {
		upgrade, err := r.diff()
		if err != nil {
			return err
		}
		if err := write(r.stdout, upgrade); err != nil || !*exitCode || !upgrade.Differs() {
			return err
		}
		return cli.ErrReported
	}))
}

func (r *rendering) diff() (upgrade explain.Upgrade, err error) {
	if r.previous == nil && !r.args.Bool("install") {
		return upgrade, fmt.Errorf("%w; pass --install to see what an install would make", r.notFound(storage.ErrNotFound))
	}
	manifest, hooks, err := r.previewUpgrade()
	if err != nil {
		return upgrade, err
	}
	if upgrade = r.compare(manifest, hooks); upgrade.ChangesKind() {
		stored, err := r.releaseToHandOver()
		if err == nil {
			upgrade.Handover, err = stored.Steps(r.ctx, r.args, []byte(manifest))
		}
		return upgrade, err
	}
	return upgrade, nil
}

// previewUpgrade returns what the upgrade would store, from one dry run of Helm.
func (r *rendering) previewUpgrade() (manifest string, hooks []string, err error) {
	if r.helm.Major == 4 { // It respells what a post-renderer returns.
		r.args = asPreview(r.args)
		stored, err := r.dryRun(r.args, r.postRender, r.stderr)
		return stored.Manifest, stored.hooks(), err
	}
	rendered, stored, err := r.renderUnreshaped()
	if err != nil {
		return "", nil, err
	}
	r.hiddenHooks = stored.hookStream()
	reshaped, err := r.postRender(rendered)
	if err == nil {
		hooks, _, err = r.editHooks(r.ctx, string(reshaped), stored.hooks(), r.values) // postRender has reported the findings.
	}
	return string(reshaped), hooks, err
}

// compare sets a manifest and its hooks against the revision that the upgrade starts from.
func (r *rendering) compare(manifest string, hooks []string) explain.Upgrade {
	read := func(manifest string, hooks []string) *release.Release {
		stored := release.ReadStored(withHooks(manifest, hooks), r.namespace)
		customresource.Find(stored, r.result.Settings)
		return stored
	}
	before := read("", nil)
	if r.previous != nil {
		before = read(r.previous.Manifest, r.previous.Hooks)
	}
	upgrade := explain.NewUpgrade(before, read(manifest, hooks), func(stored, w *release.Workload) string {
		live := r.result.Cluster.Running(w, w.Kind)
		if live == nil || stored.Kind != w.Kind || !w.AppliedByHelm() {
			return explain.Restart(stored, w)
		}
		changes, unreadable := cluster.ChangesTemplate(stored.Template(), w.Template(), live.Template())
		if live.Spec().Get("replicas").Text() == "0" || !changes && unreadable == nil {
			return "no"
		}
		return explain.Replacement(w)
	})
	upgrade.Notes = slices.DeleteFunc(r.result.Findings.Of(finding.Note), func(f finding.Finding) bool {
		return f.ID != finding.DefaultPutOff.ID && f.ID != finding.PDBWithdrawn.ID
	})
	return upgrade
}
