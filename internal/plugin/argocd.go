package plugin

import (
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
			in, err := newInvocation(cmd, helm, app.Args)
			if err != nil {
				return err
			}
			in.stdin = strings.NewReader(app.Values)
			return withChart(func(r *rendering) error { return r.printApplication(app) })(cmd.Context(), in)
		},
	}
}

// printApplication runs Helm as Argo CD would, with no post-renderer, and then the rules.
func (r *rendering) printApplication(app *argocd.Application) error {
	rendered, err := r.helm.Output(r.ctx, helmcli.Call{Args: r.args, Stdin: r.stdin, Stderr: r.stderr})
	if err != nil {
		return err
	}
	r.hooksUnreachable = false // Argo CD runs the hooks that are printed, whichever Helm rendered them.
	manifests, err := r.reshape(rendered, true)
	if err == nil {
		manifests, err = app.OrderSync(rendered, manifests)
	}
	if err == nil {
		_, err = r.stdout.Write(manifests)
	}
	return err
}
