package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// conflicts lists the fields on which two equally exact entries differ, unless a more exact one decides.
func conflicts(subject *Subject, levels []Level) (faults []finding.Finding) {
	if len(levels) < 2 {
		return nil
	}
	type claim struct {
		level *Level
		value string
	}
	claims := map[string]claim{}
	decided := func(path []string, rank int) bool {
		for i := range path {
			if other := claims[yamldoc.JoinPath(path[:i+1]...)]; other.value != "" && other.level.rank > rank {
				return true
			}
		}
		return false
	}
	for _, level := range slices.Backward(levels) {
		for _, stated := range statements(level.Workload) {
			field := yamldoc.JoinPath(stated.Path...)
			switch other, taken := claims[field]; {
			case decided(stated.Path, level.rank):
			case !taken || other.level.rank > level.rank:
				claims[field] = claim{&level, stated.Value}
			case other.level != &level && other.value != stated.Value:
				faults = append(faults, level.Origin.Fault(
					fmt.Sprintf("disagrees with %s on %s for %s", other.level.Origin, field, subject),
					"narrow one of them, or set it under the workload's exact name"))
			}
		}
	}
	return faults
}

// statements flattens settings to one value for each field.
func statements(w *valuesschema.Workload) (all []merge.Statement) {
	for _, leaf := range leaves() {
		switch field, value := strings.Join(leaf.path, "."), leaf.in(w); {
		case value.IsZero() || field == "allow" || field == "podTemplateTpl":
		case field == "podTemplate" || field == "podDefaults":
			all = append(all, merge.Statements(yamldoc.From(value.Interface()), field)...)
		case field == "pdb.maxUnavailable" || field == "pdb.minAvailable":
			all = append(all, merge.Statement{Path: []string{"pdb"}, Value: fmt.Sprint(field, value.Elem())})
		default:
			all = append(all, merge.Statement{Path: []string{field}, Value: fmt.Sprint(reflect.Indirect(value))})
		}
	}
	return all
}
