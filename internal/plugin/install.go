package plugin

import (
	"github.com/spf13/cobra"
)

func newInstallCommand() *cobra.Command {
	return wrapping("install", &cobra.Command{
		Use:     "install NAME CHART",
		Short:   "Install a chart, reshaped",
		Example: "  helm reshape install web ./chart --set reshape.kind=DaemonSet",
	}, withChart(func(r *rendering) error {
		defer r.isolateHiddenTests()
		return r.runHelm(r.ctx, r.args, r.postRender)
	}))
}
