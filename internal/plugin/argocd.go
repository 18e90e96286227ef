package plugin

import "github.com/spf13/cobra"

func newArgoCDCommand() *cobra.Command {
	return &cobra.Command{Use: "argocd", Hidden: true}
}
