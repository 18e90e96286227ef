package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
)

const aboutLive = `

With --live it reads the real nodes, pods and PodDisruptionBudgets, and says which
nodes will not drain: because of the namespace, of one RELEASE as it runs, or of
a RELEASE as an upgrade to CHART would leave it. That takes upgrade's flags.`

func newCheckCommand() *cobra.Command {
	check := cli.NewCheck()
	live := check.Flags.Bool("live", false, "check against the cluster")
	everywhere := check.Flags.BoolP("all-namespaces", "A", false, "with --live, check every namespace")
	return reviewing("template", check.About+aboutLive, check.Flags, &cobra.Command{
		Use:     "check NAME CHART",
		Short:   "Find what will block an install, test, upgrade or drain",
		Example: "  helm reshape check web ./chart -f values.yaml --nodes 3 --zones 3\n  helm reshape check --live -A",
	}, func(ctx context.Context, in *invocation) error {
		switch arguments := len(in.args.Positional); {
		case *everywhere && (!*live || arguments > 0):
			return errors.New("-A goes with --live, and with no release")
		case !*live:
			return withChart(onTemplate(check))(ctx, in)
		case arguments < 2:
			return checkRunning(ctx, in, check, *everywhere)
		}
		in.args.Command = "upgrade"
		in.args = in.args.With("install", "true")
		return withChart(func(r *rendering) error {
			input, err := r.previewInput()
			if err != nil {
				return err
			}
			if input.Cluster.Snapshot, err = in.snapshot(ctx, in.namespace); err != nil {
				return err
			}
			return check.Run(input, r.stdout)
		})(ctx, in)
	})
}

// previewInput returns the rules' input for the upgrade, with the hooks.
func (r *rendering) previewInput() (rules.Input, error) {
	rendered, stored, err := r.renderUnreshaped()
	if err != nil {
		return rules.Input{}, fmt.Errorf("the chart was not rendered: %w", err)
	}
	return r.input(append(append(rendered, '\n'), stored.hookStream()...), true)
}

func checkRunning(ctx context.Context, in *invocation, check cli.Review, everywhere bool) (err error) {
	if flags := in.args.Flags; len(flags) > 0 {
		return fmt.Errorf("--%s needs a chart: give RELEASE CHART", flags[0].Name)
	}
	input, namespace := rules.Input{Cluster: &release.Cluster{}}, in.namespace
	if everywhere {
		namespace = ""
	}
	if len(in.args.Positional) == 1 {
		store, err := in.releases()
		if err != nil {
			return err
		}
		current, err := store.Current(ctx, in.args.Positional[0])
		if err != nil {
			return in.notFound(err)
		}
		input = storedInput(current, in.namespace)
		input.Mode = rules.AsIs
	}
	if input.Cluster.Snapshot, err = in.snapshot(ctx, namespace); err != nil {
		return err
	}
	input.Cluster.Snapshot.IsApplied = true
	return check.Run(input, in.stdout)
}

func (in *invocation) snapshot(ctx context.Context, namespace string) (*release.Snapshot, error) {
	reader, err := in.cluster()
	if err != nil {
		return nil, err
	}
	snapshot, err := reader.Snapshot(ctx, namespace)
	if err == nil && len(in.args.Positional) > 0 {
		snapshot.Release = in.args.Positional[0]
	}
	return snapshot, err
}
