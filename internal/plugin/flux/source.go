package flux

import (
	"cmp"
	"path"
	"strings"
)

// fromFolder reports whether Flux packs the chart from a folder of a repository or a bucket. It then ignores the version.
func (h *HelmRelease) fromFolder() bool {
	kind := h.Spec.Chart.Spec.SourceRef.Kind
	return kind == "GitRepository" || kind == "Bucket"
}

// ownValuesFile is the name by which spec.chart.spec.valuesFiles means the chart's values.yaml.
func (h *HelmRelease) ownValuesFile() string {
	if chart := h.Spec.Chart.Spec.Chart; h.fromFolder() && !strings.HasSuffix(chart, ".tgz") {
		return path.Join(chart, "values.yaml")
	}
	return "values.yaml"
}

// ChartVersion is the version or the range that Flux asks for. It is not known where a chartRef names
// a source that is neither in the HelmRelease's file nor in one of files, or that goes by a digest.
func (h *HelmRelease) ChartVersion(files []File) (version string, known bool) {
	ref := h.Spec.ChartRef
	if ref.Name == "" {
		if h.fromFolder() {
			return "", true
		}
		return h.Spec.Chart.Spec.Version, true
	}
	if source := h.supplyOf(files).find(ref.Kind, ref.Name, cmp.Or(ref.Namespace, h.Metadata.Namespace)); source != nil {
		spec := source.Spec()
		if ref := spec.Get("ref"); !ref.Get("digest").Exists() { // An OCI tag has _ for a version's +.
			version = cmp.Or(ref.Get("semver").Text(), strings.ReplaceAll(ref.Get("tag").Text(), "_", "+"), spec.Get("version").Text())
		}
	}
	return version, version != ""
}
