package plugin

import (
	"bytes"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

func newTemplateCommand() *cobra.Command {
	return wrapping("template", &cobra.Command{
		Use:     "template NAME CHART",
		Short:   "Print a chart's manifests, reshaped",
		Example: "  helm reshape template web ./chart --set reshape.kind=DaemonSet",
	}, withChart(func(_ context.Context, r *rendering) error {
		if r.helm.Major == 3 && r.args.Value("output-dir") != "" {
			return r.templateToFolder()
		}
		return r.template(r.stdout)
	}))
}

// template prints the chart, reshaped.
func (r *rendering) template(out io.Writer) error {
	call := helmcli.Call{Args: r.args, Stdin: r.stdin, Stdout: out, Stderr: r.stderr}
	if r.helm.UsesCluster(r.args) || len(r.args.Only("show-only", "skip-tests", "no-hooks", "dependency-update", "output-dir").Flags) > 0 {
		call.PostRender = r.postRender
		return r.helm.Run(r.ctx, call)
	}
	// Here Helm only prints the whole release, so the rules can run afterwards. That spares the second rendering
	// that a post-renderer needs, to see Helm 3's hooks or Helm 4's block scalars.
	var manifests bytes.Buffer
	call.Stdout = &manifests
	if err := r.helm.Run(r.ctx, call); err != nil {
		_, _ = manifests.WriteTo(out) // With --debug, it shows what Helm could not read.
		return err
	}
	reshaped, err := r.reshape(manifests.Bytes(), true)
	if err == nil {
		_, err = out.Write(reshaped)
	}
	return err
}
