package helmvalues

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// accepts reports whether the chart's schema lets values have a key at this
// path. It answers yes when it cannot tell: Helm validates in any case.
func (c chart) accepts(path ...string) bool {
	var root map[string]any
	if json.Unmarshal(c.schema, &root) != nil {
		return true
	}
	schemas := []any{root}
	for _, key := range path {
		var next []any
		declared, sealed := false, false
		for _, schema := range applicable(root, schemas) {
			forKey := declarations(schema, key)
			if len(forKey) == 0 && schema["additionalProperties"] == false {
				return false
			}
			declared = declared || len(forKey) > 0
			sealed = sealed || schema["unevaluatedProperties"] == false
			next = append(next, forKey...)
		}
		if sealed && !declared {
			return false
		}
		schemas = next
	}
	return true
}

// applicable returns the schemas with all that they include through allOf and
// through $ref within the file.
func applicable(root map[string]any, schemas []any) []map[string]any {
	var result []map[string]any
	followed := map[string]bool{}
	for pending := slices.Clone(schemas); len(pending) > 0; pending = pending[1:] {
		schema, isObject := pending[0].(map[string]any)
		if !isObject {
			continue
		}
		result = append(result, schema)
		parts, _ := schema["allOf"].([]any)
		pending = append(pending, parts...)
		if ref, _ := schema["$ref"].(string); strings.HasPrefix(ref, "#/") && !followed[ref] {
			followed[ref] = true
			pending = append(pending, resolve(root, ref))
		}
	}
	return result
}

func resolve(root map[string]any, ref string) any {
	var node any = root
	for step := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		object, _ := node.(map[string]any)
		node = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	return node
}

// declarations returns the schemas that an object's schema gives to one key.
func declarations(schema map[string]any, key string) []any {
	var result []any
	properties, _ := schema["properties"].(map[string]any)
	if declared, ok := properties[key]; ok {
		result = append(result, declared)
	}
	patterns, _ := schema["patternProperties"].(map[string]any)
	for pattern, declared := range patterns {
		if matches, _ := regexp.MatchString(pattern, key); matches {
			result = append(result, declared)
		}
	}
	return result
}
