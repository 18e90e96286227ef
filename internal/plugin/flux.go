package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
)

// fluxCommand is one use of `helm reshape flux`.
type fluxCommand struct {
	path, chart, name        string
	valuesFiles              []string
	write, check, noHandover bool
	release                  *flux.HelmRelease
}

// fluxHelmFlags are those of `helm template` that say what a HelmRelease does not.
var fluxHelmFlags = []string{
	"namespace", "kube-version", "api-versions", "repo", "version", "devel", "verify", "keyring", "username", "password",
	"pass-credentials", "ca-file", "cert-file", "key-file", "insecure-skip-tls-verify", "plain-http",
}

func newFluxCommand() *cobra.Command {
	var f fluxCommand
	flags := pflag.NewFlagSet("flux", pflag.ContinueOnError)
	flags.StringVar(&f.chart, "chart", "", "the HelmRelease's `chart`: a folder, an archive, REPO/NAME or a URL")
	flags.StringArrayVarP(&f.valuesFiles, "values", "f", nil, "a `file` that stands for the next entry of spec.valuesFrom, or that holds its ConfigMap or Secret, or the source in spec.chartRef")
	flags.StringVar(&f.name, "name", "", "the HelmRelease's `name`, if FILE has several")
	flags.BoolVar(&f.write, "write", false, "update FILE in place of printing it")
	flags.BoolVar(&f.check, "check", false, "exit with status 1 if the export in FILE is out of date")
	flags.BoolVar(&f.noHandover, "no-handover", false, "let a workload change its kind in one commit, with downtime")
	cmd := reviewing("template", "Print a HelmRelease with the kustomize patches that apply its reshape values.\nFlux runs no other post-renderer.", flags, &cobra.Command{
		Use:     "flux FILE --chart CHART",
		Short:   "Write a release's edits into a Flux HelmRelease",
		Example: "  helm reshape flux web.yaml --chart ./chart --write",
	}, f.run)
	cmd.ValidArgsFunction = nil // FILE is any file.
	cmd.SetUsageTemplate(strings.Replace(cmd.UsageTemplate(), "the flags that `helm template --help` lists", "Helm's --namespace, --kube-version and --api-versions, and its flags for fetching a chart", 1))
	return cmd
}

func (f *fluxCommand) run(ctx context.Context, in *invocation) error {
	if err := in.expectArguments(1, 1, "FILE --chart CHART"); err != nil {
		return err
	}
	switch others := in.args.Without(fluxHelmFlags...).Flags; {
	case f.chart == "":
		return errors.New("--chart is missing: name the chart that the HelmRelease installs")
	case f.write && f.check:
		return errors.New("give either --write or --check")
	case len(others) > 0:
		return fmt.Errorf("--%s is not a flag of this command: Flux renders the chart only as the HelmRelease says", others[0].Name)
	}
	f.path = in.args.Positional[0]
	file, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	if f.release, err = flux.Parse(file, f.name); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	export, err := f.export(ctx, in)
	if err != nil {
		return err
	}
	if f.check && export.Changed {
		fmt.Fprintf(in.stderr, "%s: the export of HelmRelease %s is out of date; run this command with --write in place of --check\n", f.path, f.release.Metadata.Name)
		return cli.ErrReported
	} else if f.check {
		return nil
	}
	if err := f.guideRollout(ctx, in, export); err != nil { // Even with no change: the export may have been deleted by hand.
		return err
	}
	if !f.write {
		_, err = in.stdout.Write(export.File)
	} else if export.Changed {
		err = replaceFile(f.path, export.File)
	}
	return err
}

// replaceFile leaves either the old content or the new, whatever interrupts it.
func replaceFile(name string, content []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(name), ".helm-reshape-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Chmod(info.Mode()), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), name)
}
