package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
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

// export renders the chart with the name, the namespace and the values that Flux will give it.
func (f *fluxCommand) export(ctx context.Context, in *invocation) (export *flux.Export, err error) {
	files := make([]flux.File, len(f.valuesFiles))
	for i, name := range f.valuesFiles {
		files[i].Name = name
		if files[i].Content, err = os.ReadFile(name); err != nil {
			return nil, err
		}
	}
	values, err := f.release.Values(files)
	if err != nil {
		return nil, err
	}
	version, err := f.chartVersion(in.args.Value("version"), files)
	if err != nil {
		return nil, err
	}
	in.namespace = cmp.Or(f.release.Namespace(), in.namespace)
	in.args.Positional = []string{f.release.ReleaseName(), f.chart}
	in.args = in.args.With("namespace", in.namespace).With("version", version)
	in.args, in.stdin = in.args.With("values", "-"), bytes.NewReader(values)
	if f.release.SkipsSchema() {
		in.args = in.args.With("skip-schema-validation", "true")
	}
	err = withChart(func(r *rendering) error {
		if !f.release.SkipsSchema() && r.values.Tree[settings.Key] == nil && hasSettings(values) {
			return errors.New("the chart's values.schema.json rejects the key reshape, so Flux would too; move it to global.reshape")
		}
		if err := f.checkLocalVersion(r, version); err != nil {
			return err
		}
		if export, err = f.render(r); err != nil && strings.Contains(string(values)+f.release.ReleaseName(), "${") {
			return fmt.Errorf("%w\nThe chart was given each ${variable} as text. Write out any that is a number or decides a name", err)
		}
		return err
	})(ctx, in)
	if err != nil && strings.HasSuffix(err.Error(), "pass --skip-schema-validation") {
		err = errors.New("the chart's values.schema.json accepts neither reshape nor global.reshape; set disableSchemaValidation in spec.install and spec.upgrade")
	}
	return export, err
}

func (f *fluxCommand) render(r *rendering) (*flux.Export, error) {
	manifests, err := r.renderChart()
	if err != nil {
		return nil, err
	}
	second, err := r.renderChart()
	if err != nil {
		return nil, err
	}
	r.hooksUnreachable = false // Flux runs the hooks, whichever Helm rendered them here.
	input, err := r.input(manifests, true)
	if err != nil {
		return nil, err
	}
	export, err := f.release.Export(input, second)
	if err == nil {
		r.warn(append(export.Findings, unreadSettings(r.values.Tree, manifests)...))
	}
	return export, err
}

// chartVersion keeps Helm from fetching the newest chart where Flux asks for another.
func (f *fluxCommand) chartVersion(given string, files []flux.File) (string, error) {
	version, known := f.release.ChartVersion(files)
	_, err := os.Stat(f.chart)
	if isExact := err == nil || strings.HasSuffix(f.chart, ".tgz") || strings.Contains(path.Base(f.chart), ":"); !known && !isExact && given == "" {
		return "", errors.New("the chart's version is in the source that spec.chartRef names; give that file with -f, or give --version")
	}
	return cmp.Or(given, version), nil
}

// checkLocalVersion refuses a folder or an archive that a new version has left behind. Helm takes those as they are.
func (f *fluxCommand) checkLocalVersion(r *rendering, version string) error {
	wanted, _ := semver.NewConstraint(version)
	if version == "" || wanted == nil || r.args.Positional[1] != f.chart { // It names no version, or Helm has fetched the chart by it.
		return nil
	}
	var chart struct{ Version string }
	shown, err := r.helm.Output(r.ctx, helmcli.Call{Args: helmcli.Args{Command: "show chart", Positional: []string{f.chart}}, Stderr: r.stderr})
	if err := errors.Join(err, yaml.Unmarshal(shown, &chart)); err != nil {
		return err
	}
	if actual, _ := semver.NewVersion(chart.Version); actual != nil && !wanted.Check(actual) {
		return fmt.Errorf("%s is version %s of the chart, but Flux installs %s; give that one as --chart", f.chart, chart.Version, version)
	}
	return nil
}

func hasSettings(values []byte) bool {
	var tree map[string]any
	return yaml.Unmarshal(values, &tree) == nil && tree[settings.Key] != nil
}

// guideRollout says what Flux will do to running pods, and refuses a change of kind that would stop them all.
func (f *fluxCommand) guideRollout(ctx context.Context, in *invocation, export *flux.Export) error {
	earlier, runs := f.runningExport(ctx)
	var handovers string
	for _, s := range export.Switches(earlier) {
		old, next := s.From+"/"+s.Name, s.To+"/"+s.Name
		switch s.Step {
		case flux.Abrupt:
			handovers += fmt.Sprintf("    %s: {kind: %s, handoverFrom: %s}\n", s.Name, s.To, s.From)
		case flux.Overlap:
			fmt.Fprintf(in.stderr, "Commit 1 of 2 runs %s beside %s. Push it, then remove handoverFrom and run this command again.\n", next, old)
		case flux.Retire:
			fmt.Fprintf(in.stderr, "Commit 2 of 2 deletes %s. Push it only once Flux has applied commit 1, and `kubectl rollout status %s` has returned.\n", old, strings.ToLower(next))
		}
	}
	if handovers != "" && !f.noHandover {
		advice := "Flux deletes a workload that changes its kind before any new pod is ready. Switch in two commits, the first with these settings:\n  workloads:\n" + handovers
		if runs {
			return errors.New(advice + "If the release does not run yet, or may be down, pass --no-handover")
		}
		fmt.Fprint(in.stderr, "warning: this export is for a first install. If the release already runs, "+advice)
	}
	if restarts := export.Restarts(earlier); len(restarts) > 0 {
		fmt.Fprintf(in.stderr, "If the release already runs, this export restarts the pods of %s.\n", spelling.List(restarts))
	}
	return nil
}

// runningExport takes a HelmRelease to run as it was last committed, since that is what Flux applies.
// Of one that git does not know, only an export shows that it may run.
func (f *fluxCommand) runningExport(ctx context.Context) (export []flux.PostRenderer, runs bool) {
	target, _ := filepath.EvalSymlinks(f.path) // git would show the link.
	file, _ := exec.CommandContext(ctx, "git", "-C", filepath.Dir(target), "show", "HEAD:./"+filepath.Base(target)).Output()
	if committed, found := flux.ExportIn(file, f.release.Metadata.Name); found {
		return committed, true
	}
	return f.release.Exported(), len(f.release.Exported()) > 0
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
