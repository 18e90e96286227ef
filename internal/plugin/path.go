package plugin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"
)

// filterName names the post-renderer's executable, and its plugin on Helm 4.
const filterName = "helm-reshape"

func newPathCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "path",
		Short:   "Print the path of the filter, for Helm 3's --post-renderer",
		Example: `  helm install web ./chart --post-renderer "$(helm reshape path)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := filterPath()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), path)
			return err
		},
	}
}

// filterPath finds the post-renderer, which is installed beside this executable.
func filterPath() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(executable), filterName))
}
