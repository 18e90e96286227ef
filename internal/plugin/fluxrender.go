package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmvalues"
)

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
	if errors.Is(err, helmvalues.ErrSchemaRejectsSettings) {
		err = fmt.Errorf("%w; set disableSchemaValidation in spec.install and spec.upgrade", helmvalues.ErrSchemaRejectsSettings)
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
