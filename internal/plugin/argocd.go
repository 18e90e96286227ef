package plugin

import (
	"bytes"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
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
			return withChart(func(_ context.Context, r *rendering) error {
				manifests, err := r.renderApplication(app)
				if err == nil {
					_, err = cmd.OutOrStdout().Write(manifests)
				}
				return err
			})(cmd.Context(), in)
		},
	}
}

// renderApplication runs Helm as Argo CD would, with no post-renderer, and then the rules.
func (r *rendering) renderApplication(app *argocd.Application) ([]byte, error) {
	var rendered bytes.Buffer
	r.stdout = &rendered
	if err := r.runHelm(r.ctx, r.args, nil); err != nil {
		return nil, err
	}
	input, err := r.input(rendered.Bytes(), true)
	if err != nil {
		return nil, err
	}
	input.HooksUnreachable = false // Argo CD runs the hooks that are printed, whichever Helm rendered them.
	result := rules.Run(input)
	if err := result.Findings.Err(); err != nil {
		return nil, err
	}
	r.warn(append(result.Findings, unreadSettings(r.values.Tree, rendered.Bytes())...))
	return app.OrderSync(rendered.Bytes(), result.Release.Bytes(0))
}
