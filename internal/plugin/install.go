package plugin

import (
	"context"

	"github.com/spf13/cobra"
)

func newInstallCommand() *cobra.Command {
	return wrapping("install", &cobra.Command{
		Use:     "install NAME CHART",
		Short:   "Install a chart, reshaped",
		Example: "  helm reshape install web ./chart --set reshape.kind=DaemonSet",
	}, withChart(func(ctx context.Context, r *rendering) error {
		defer r.isolateHiddenTests(ctx)
		return r.runHelm(ctx, r.args, r.postRender)
	}))
}
