package plugin

import (
	"bytes"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/plugin/argocd"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

func newArgoCDCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "argocd",
		Short: "Print an Argo CD Application's manifests, as a config management plugin",
		Long: `Print an Argo CD Application's manifests, as a config management plugin.

Argo CD runs this in the chart's folder, and describes the Application in the
environment. See docs/argocd.md.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			helm, err := helmcli.Caller()
			if err != nil {
				return err
			}
			app, err := argocd.ReadApplication(".", os.Environ())
			if err != nil {
				return err
			}
			if err := app.FetchDependencies(cmd.Context(), helm, cmd.ErrOrStderr()); err != nil {
				return err
			}
			in := &invocation{helm: helm, stdin: strings.NewReader(app.Values), stderr: cmd.ErrOrStderr(), warned: map[string]bool{}}
			if in.args, in.namespace, err = helm.Export(app.Args); err != nil {
				return err
			}
			return withChart(func(ctx context.Context, r *rendering) error {
				var rendered []byte
				var reshaped bytes.Buffer
				r.stdout = &reshaped
				if err := r.runHelm(ctx, r.args, func(manifests []byte) ([]byte, error) {
					rendered = manifests
					return r.postRender(manifests)
				}); err != nil {
					return err
				}
				ordered, err := app.OrderSync(rendered, reshaped.Bytes())
				if err == nil {
					_, err = cmd.OutOrStdout().Write(ordered)
				}
				return err
			})(cmd.Context(), in)
		},
	}
}
