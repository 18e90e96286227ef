package plugin

import (
	"bytes"
	"io"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

func newTemplateCommand() *cobra.Command {
	return wrapping("template", &cobra.Command{
		Use:     "template NAME CHART",
		Short:   "Print a chart's manifests, reshaped",
		Example: "  helm reshape template web ./chart --set reshape.kind=DaemonSet",
	}, withChart(func(r *rendering) error {
		if r.helm.Major == 3 && r.args.Value("output-dir") != "" {
			return r.templateToFolder()
		}
		return r.template(r.stdout)
	}))
}

// template prints the chart, reshaped.
func (r *rendering) template(out io.Writer) error {
	call := helmcli.Call{Args: r.args, Stdin: r.stdin, Stderr: r.stderr}
	// Where Helm only prints the whole release, the rules can run afterwards. That spares the second
	// rendering that a post-renderer needs, to see Helm 3's hooks or Helm 4's block scalars.
	if r.helm.UsesCluster(r.args) || len(r.args.Only("show-only", "skip-tests", "no-hooks", "dependency-update", "output-dir", "post-renderer").Flags) > 0 {
		call.PostRender = r.postRender
	}
	output, err := r.helm.Output(r.ctx, call)
	if err != nil {
		_, _ = out.Write(output) // With --debug, it shows what Helm could not read.
		return err
	}
	if call.PostRender == nil {
		output, err = r.reshape(output, true)
	} else if r.helm.Major == 3 {
		output, err = r.withHooksAsStored(output)
	}
	if err == nil {
		_, err = out.Write(output)
	}
	return err
}

// withHooksAsStored edits the hooks that end Helm 3's output as an install would, or helm-diff would never settle.
func (r *rendering) withHooksAsStored(output []byte) ([]byte, error) {
	manifest := bytes.TrimSpace(r.reshaped)
	_, hooks, found := bytes.Cut(output, manifest)
	if !found || len(manifest) == 0 { // --show-only has picked a part.
		return output, nil
	}
	edited, findings, err := r.editHooks(r.ctx, string(manifest), []string{string(hooks)}, r.values)
	if err != nil {
		return nil, err
	}
	r.warn(findings)
	return append(output[:len(output)-len(hooks)], edited[0]...), findings.Err()
}
