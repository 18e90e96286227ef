package helmvalues

import (
	"bytes"
	"io"
	"log"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// importsValues spares most charts the loading of their subcharts.
func (c chart) importsValues() bool {
	key := []byte("import-values")
	return bytes.Contains(c.metadata, key) || bytes.Contains(c.requirements, key)
}

// importedSettings returns the settings among the chart's defaults once Helm has applied import-values.
// given decides which subcharts are enabled. reused, if not nil, stands in for the chart's own defaults.
func (r *Request) importedSettings(given, reused map[string]any) (map[string]any, error) {
	// Helm prints the same warnings when it runs.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)

	loaded, err := loader.Load(r.chartReference())
	if err == nil {
		err = r.parseDefaults(loaded)
	}
	if err != nil {
		return nil, err
	}
	if reused != nil {
		loaded.Values = reused
	}
	err = chartutil.ProcessDependenciesWithMerge(loaded, given)
	return onlySettings(loaded.Values), err
}

// parseDefaults reads each values.yaml as the calling Helm does, since the loader is Helm 3's.
func (r *Request) parseDefaults(c *helmchart.Chart) (err error) {
	for _, file := range c.Raw {
		if file.Name == chartutil.ValuesfileName {
			c.Values, err = r.parseValues(file.Data)
		}
	}
	for _, subchart := range c.Dependencies() {
		if err == nil {
			err = r.parseDefaults(subchart)
		}
	}
	return err
}
