package settings

import (
	"encoding/json"

	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// CustomWorkloadOver lays the layer's entry under `customWorkloads` over another. It merges
// what the user wrote, since a decoded false or "" cannot be told from a field that is not set.
func (l *Layer) CustomWorkloadOver(base valuesschema.CustomWorkload, key string) valuesschema.CustomWorkload {
	var tree map[string]any
	text, _ := json.Marshal(valuesschema.Settings{CustomWorkloads: map[string]valuesschema.CustomWorkload{key: base}})
	_ = json.Unmarshal(text, &tree) // Strings, lists and maps always make the round trip.
	written, _ := l.tree[Key].(map[string]any)
	const field = "customWorkloads"
	merged, _ := valuesschema.Decode(without("", Merge(tree, without(nil, map[string]any{field: written[field]})))) // Load has reported the faults.
	return merged.CustomWorkloads[key]
}

// without copies a tree of maps, less the entries that have a value.
func without(value any, tree map[string]any) map[string]any {
	kept := map[string]any{}
	for key, entry := range tree {
		if nested, isMap := entry.(map[string]any); isMap {
			kept[key] = without(value, nested)
		} else if entry != value {
			kept[key] = entry
		}
	}
	return kept
}
