package plugin

import "github.com/spf13/cobra"

func newFluxCommand() *cobra.Command {
	return &cobra.Command{Use: "flux", Hidden: true}
}
