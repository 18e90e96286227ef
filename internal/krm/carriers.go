package krm

import (
	"fmt"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// carrierFaults refuses settings that are meant for only some of the items. Helm's comments are
// gone by now, and nothing else says which chart rendered an object.
func carrierFaults(items []*yamldoc.Node) (faults finding.List) {
	const remedy = "move them to the function's config, under reshape.workloads"
	first := ""
	for i, item := range items {
		if item.Get("apiVersion").Text() != release.CarrierAPIVersion || isLocalConfig(item) {
			continue
		}
		place, values := fmt.Sprintf("items[%d]", i), item.Get("values").Text()
		// The path is app/charts/reshape/templates for the root chart's carrier.
		switch charts := strings.Split(item.Get("path").Text(), "/charts/"); {
		case len(charts) > 2:
			if tree, _ := yamldoc.Parse(values); tree.Get(settings.Key).Exists() {
				faults.Add(finding.BadSetting.Fault(place, "", "the reshape values of the subchart "+charts[len(charts)-2]+" would reach every item", remedy))
			}
		case first == "":
			first = values
		case values != first:
			faults.Add(finding.BadSetting.Fault(place, "", "two charts have different reshape values, and each would reach every item", remedy))
		}
	}
	return faults
}
