package plugin

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

func newPathCommand() *cobra.Command {
	var asHelm bool
	cmd := &cobra.Command{
		Use:   "path",
		Short: "Print the path of the post-renderer, or of a stand-in for helm",
		Example: `  helm install web ./chart --post-renderer "$(helm reshape path)"
  helmfile --helm-binary "$(helm reshape path --helm)" sync`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			find := helmcli.PostRendererPath
			if asHelm {
				helm, err := helmcli.Caller()
				if err != nil {
					return err
				}
				find = helm.NewStandIn
			}
			path, err := find()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), path)
			return err
		},
	}
	cmd.Flags().BoolVar(&asHelm, "helm", false, "print an executable that reshapes as it stands in for helm")
	return cmd
}
