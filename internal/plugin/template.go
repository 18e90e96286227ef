package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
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

// placeholder takes the manifests' place in Helm's output.
const placeholder = "# helm-reshape has the manifests.\n"

// template prints the chart, reshaped.
func (r *rendering) template(out io.Writer) error {
	call := helmcli.Call{Args: r.args, PostRender: r.postRender, Stdin: r.stdin, Stdout: out, Stderr: r.stderr}
	if r.helm.Major == 4 || r.helm.UsesCluster(r.args) || len(r.args.Only("show-only", "skip-tests", "no-hooks").Flags) > 0 {
		return r.helm.Run(r.ctx, call)
	}
	// Helm 3 only prints what a post-renderer returns, and then the hooks. Reshaping
	// afterwards spares the second rendering that would show the rules those hooks.
	var manifests []byte
	var output bytes.Buffer
	call.Stdout, call.PostRender = &output, func(rendered []byte) ([]byte, error) {
		manifests = rendered
		return []byte(placeholder), nil
	}
	err := r.helm.Run(r.ctx, call)
	before, hooks, rendered := bytes.Cut(output.Bytes(), []byte(placeholder))
	if err != nil || !rendered {
		_, _ = output.WriteTo(out) // With --debug, it shows what Helm could not read.
		return cmp.Or(err, errors.New("Helm did not run the post-renderer"))
	}
	r.hiddenHooks = hooks
	if manifests, err = r.postRender(manifests); err == nil {
		_, err = fmt.Fprintf(out, "%s%s\n%s", before, bytes.TrimSpace(manifests), hooks)
	}
	return err
}
