package helmvalues

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
)

// chart is the files of a chart that bear on the settings. Any may be empty.
type chart struct{ values, schema, metadata, requirements []byte }

func (c *chart) files() map[string]*[]byte {
	return map[string]*[]byte{
		"values.yaml": &c.values, "values.schema.json": &c.schema,
		"Chart.yaml": &c.metadata, "requirements.yaml": &c.requirements,
	}
}

func (r *Request) chartReference() string {
	return strings.TrimSpace(r.Args.Positional[len(r.Args.Positional)-1])
}

func (r *Request) loadChart(ctx context.Context) (chart, error) {
	reference := r.chartReference()
	info, err := os.Stat(reference)
	// With --repo, Helm 3 still prefers a local chart of that name.
	fromRepo := r.helm.Major == 4 && r.Args.Value("repo") != ""
	switch {
	case err == nil && !fromRepo && info.IsDir():
		return readChartDir(reference)
	case err == nil && !fromRepo:
		return readChartArchive(reference)
	case !fromRepo && (filepath.IsAbs(reference) || strings.HasPrefix(reference, ".")):
		return chart{}, fmt.Errorf("path %q not found", reference)
	}
	archive, err := r.fetchChart(ctx, reference)
	if err != nil {
		return chart{}, err
	}
	r.Args = r.Args.Without("repo", "verify", "version", "devel")
	r.Args.Positional = slices.Clone(r.Args.Positional)
	r.Args.Positional[len(r.Args.Positional)-1] = archive
	return readChartArchive(archive)
}

func readChartDir(dir string) (chart, error) {
	var c chart
	for name, content := range c.files() {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return chart{}, err
		}
		*content = bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	return c, nil
}

func readChartArchive(name string) (chart, error) {
	archive, err := os.Open(name)
	if err != nil {
		return chart{}, err
	}
	defer archive.Close()
	files, err := loader.LoadArchiveFiles(archive)
	if err != nil {
		return chart{}, fmt.Errorf("%s is not a chart archive: %w", name, err)
	}
	var c chart
	wanted := c.files()
	for _, file := range files {
		if content, isWanted := wanted[file.Name]; isWanted {
			*content = file.Data
		}
	}
	return c, nil
}

func (r *Request) chartDefaults(c chart) (map[string]any, error) {
	// Most charts have no settings, and a large one's values take 20 ms to parse.
	// The second test lets UTF-16 through.
	if !bytes.Contains(c.values, []byte(settingsKey)) && bytes.IndexByte(c.values, 0) < 0 {
		return nil, nil
	}
	defaults, err := r.parseValues(c.values)
	if err != nil {
		return nil, fmt.Errorf("cannot load the chart's values.yaml: %w", err)
	}
	return defaults, nil
}
