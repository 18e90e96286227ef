package settings

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// OverFunctionConfig lays the values over those in a KRM function's config. No chart
// reads that, so anything in it beside the settings is a mistake.
func (v Values) OverFunctionConfig(config *yamldoc.Node) Values {
	from := source{name: "functionConfig"}
	config = config.Clone()
	config.DeleteFunc(func(field *yamldoc.Node) bool {
		// kpt sends a ConfigMap with empty data when it is given no config.
		return slices.Contains([]string{"apiVersion", "kind", "metadata"}, field.Key()) || field.Key() == "data" && field.Len() == 0
	})
	var err error
	if from.tree, err = ParseValues([]byte(config.YAML())); err != nil {
		v.faults = append(v.faults, finding.BadSetting.Fault(from.name, "", err.Error(), "give an object with the settings under "+Key))
	}
	return Values{Merge(from.tree, v.Tree), append([]source{from}, v.sources...), append(strayKeys(from), v.faults...)}
}
