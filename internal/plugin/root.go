// Package plugin holds the commands of `helm reshape`.
package plugin

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// Main runs the plugin, or the stand-in for helm, and returns its exit status. args start with the program's name.
func Main(args []string) int {
	standIn, err := helmcli.FindStandIn(args[0])
	switch {
	case err != nil:
		err = fmt.Errorf("the Helm that this stands in for is gone; run `helm reshape path --helm` again: %w", err)
	case standIn != nil:
		err = standInForHelm(standIn, args[1:])
	default:
		err = execute(args[1:], true)
	}
	return exitStatus(err)
}

func execute(args []string, startedByHelm bool) error {
	ctx, stop := untilInterrupted(startedByHelm)
	defer stop()
	root := newRootCommand()
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// exitStatus prints the error, unless that is done.
func exitStatus(err error) int {
	if err == nil {
		return 0
	}
	if errors.Is(err, cli.ErrReported) {
		return 1
	}
	exit, helmFailed := errors.AsType[*helmcli.ExitError](err)
	if helmHasSaidIt := err == error(exit) && exit.PostRender == nil; !helmHasSaidIt { //nolint:errorlint // A wrapper has more to say.
		fmt.Fprintln(os.Stderr, "Error:", err)
	}
	if _, unreviewed := errors.AsType[reviewError](err); unreviewed {
		return 2
	}
	if helmFailed {
		return exit.Status
	}
	return 1
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "reshape",
		Short: "Run any chart as the workload you need",
		Long: `Run any chart as the workload you need.

The commands take Helm's own arguments, and read their settings from the
release's values, under the key reshape.`,
		Example:           "  helm reshape upgrade --install web ./chart --set reshape.kind=DaemonSet",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "helm reshape"},
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}, // Helm's script covers plugins.
	}
	root.AddCommand(
		newInstallCommand(),
		newUpgradeCommand(),
		newRollbackCommand(),
		newTemplateCommand(),
		newTestCommand(),
		newExplainCommand(),
		newCheckCommand(),
		newDiffCommand(),
		newStatusCommand(),
		newGuardCommand(),
		newFluxCommand(),
		newArgoCDCommand(),
		newPathCommand(),
		newVersionCommand(),
		newRegisterCommand(),
		newPlainHelmCommand(),
	)
	return root
}

// newPlainHelmCommand answers for the commands of a release's life that render nothing.
// Cobra would take uninstall for a slip, and suggest install.
func newPlainHelmCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "uninstall",
		Aliases:            []string{"delete", "get", "history", "list"},
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("run `helm %s` itself: it works on a reshaped release as on any other", cmd.CalledAs())
		},
	}
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), cli.Version)
			return err
		},
	}
}
