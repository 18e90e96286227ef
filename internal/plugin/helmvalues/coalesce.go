package helmvalues

import (
	"maps"
	"slices"
)

// coalesce fills the gaps in values from defaults, and changes neither. A null
// removes a default; with no default to remove, it stays. Helm lets two nulls
// cancel, which would turn a podTemplate's deletion off at every second upgrade.
func coalesce(values, defaults map[string]any) map[string]any {
	result := make(map[string]any, len(defaults))
	maps.Copy(result, defaults)
	for key, value := range values {
		fallback := defaults[key]
		table, isTable := value.(map[string]any)
		fallbackTable, fallbackIsTable := fallback.(map[string]any)
		switch {
		case value == nil && fallback != nil:
			delete(result, key)
		case isTable && fallbackIsTable:
			result[key] = coalesce(table, fallbackTable)
		default:
			result[key] = value
		}
	}
	return result
}

// overruledNull returns the path of a null in given at which values have something, or nil.
func overruledNull(given, values map[string]any) []string {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] == nil && values[key] != nil {
			return []string{key}
		}
		givenBelow, _ := given[key].(map[string]any)
		valuesBelow, _ := values[key].(map[string]any)
		if path := overruledNull(givenBelow, valuesBelow); path != nil {
			return append([]string{key}, path...)
		}
	}
	return nil
}
