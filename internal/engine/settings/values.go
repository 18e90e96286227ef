package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// The settings live under Key, at the root of the values or under GlobalKey.
const (
	Key       = "reshape"
	GlobalKey = "global"
)

// Values is a Helm values tree that can tell where each value came from.
type Values struct {
	Tree    map[string]any
	sources []source
	faults  []finding.Finding
}

// source is a file, with its text, or a flag or carrier, with its tree.
type source struct {
	name string
	text []byte
	tree map[string]any
	// roots is the source as nodes, made when the first fault needs a place.
	roots []*yamldoc.Node
}

// FromTree takes the settings from a caller's values, whose maps and lists may be of any Go type.
func FromTree(tree map[string]any) (Values, error) {
	var values Values
	picked := maps.Clone(tree)
	for key := range picked {
		if key != Key && key != GlobalKey {
			picked[key] = nil // only the key's spelling is read
		}
	}
	text, err := json.Marshal(picked)
	if err == nil {
		err = json.Unmarshal(text, &values.Tree)
	}
	return values, err
}

// ParseValues reads a values file. Like Helm 4, it merges the documents of a file that has several.
func ParseValues(data []byte) (map[string]any, error) {
	stream, faults := yamldoc.Split(data)
	if len(data) > yamldoc.MaxBytes {
		return nil, faults[0]
	}
	documents := [][]byte{data} // Helm 3 reads `--- {a: b}` too
	if len(faults) == 0 {
		documents = stream.Texts()
	}
	values := map[string]any{}
	linesBefore := 0
	for _, text := range documents {
		var document any
		if err := yaml.Unmarshal(text, &document); err != nil {
			// Once more with padding, so that the message counts lines from the top of the file.
			err = cmp.Or(yaml.Unmarshal(append(bytes.Repeat([]byte("\n"), linesBefore), text...), &document), err)
			return nil, errors.New(strings.TrimPrefix(err.Error(), "error converting YAML to JSON: yaml: ") + yamldoc.InvisibleCause(text))
		}
		tree, isMap := document.(map[string]any)
		if !isMap && document != nil {
			return nil, errors.New("is not a map of keys to values")
		}
		values = Merge(values, tree)
		linesBefore += bytes.Count(text, []byte("\n"))
	}
	return values, nil
}

// Merge lays over on top of base as Helm merges values files, and changes neither.
func Merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		under, underIsMap := merged[key].(map[string]any)
		if nested, isMap := value.(map[string]any); isMap && underIsMap {
			value = Merge(under, nested)
		}
		merged[key] = value
	}
	return merged
}

// own returns {reshape: ...} from the root of the values, and likewise from under global.
func (v Values) own() (root, global map[string]any) {
	pick := func(tree map[string]any) map[string]any {
		if tree[Key] == nil {
			return nil
		}
		return map[string]any{Key: tree[Key]}
	}
	globals, _ := v.Tree[GlobalKey].(map[string]any)
	return pick(v.Tree), pick(globals)
}

// misspelledKeys catches `Reshape:`, which would otherwise be ignored like any key of the chart's.
func (v Values) misspelledKeys() (faults []finding.Finding) {
	globals, _ := v.Tree[GlobalKey].(map[string]any)
	for _, key := range slices.Concat(sortedKeys(v.Tree), sortedKeys(globals)) {
		lower := strings.ToLower(key)
		switch {
		case key != Key && lower == Key:
			faults = append(faults, finding.BadSetting.Fault("", key, "is not read, as keys are case-sensitive", "write "+Key))
		case strings.HasPrefix(key, "\u00a0") && isSetting(strings.TrimSpace(key)):
			faults = append(faults, finding.BadSetting.Fault("", strings.TrimSpace(key), "is not read, as it is indented with no-break spaces", "type the indentation again"))
		case strings.HasPrefix(lower, Key+".") || strings.HasPrefix(lower, GlobalKey+"."+Key+"."):
			faults = append(faults, finding.BadSetting.Fault("", key, "is not read, as only --set splits keys at dots", "nest the keys"))
		}
	}
	return faults
}

// place names the last source that holds a path below the settings' key.
func place(sources []source, path []string) string {
	for i := range slices.Backward(sources) {
		from := &sources[i]
		if from.roots == nil {
			from.roots = append(parsedDocuments(from.text), yamldoc.From(from.tree))
		}
		for _, root := range slices.Backward(from.roots) {
			for _, settings := range []*yamldoc.Node{root.Get(Key), root.Get(GlobalKey, Key)} {
				if node := settings.At(path); node != nil && from.text != nil {
					return fmt.Sprintf("%s:%d", from.name, node.Line())
				} else if node != nil {
					return from.name
				}
			}
		}
	}
	return ""
}

func parsedDocuments(text []byte) (roots []*yamldoc.Node) {
	stream, _ := yamldoc.Split(text)
	documents, _ := stream.Parse(yamldoc.All)
	for _, document := range documents {
		roots = append(roots, document.Root())
	}
	return roots
}

func isSetting(key string) bool {
	return slices.ContainsFunc(valuesschema.Fields(reflect.TypeFor[valuesschema.Settings]()), func(f valuesschema.Field) bool { return f.Key == key })
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

// Given returns the settings as they are written, with `reshape` over `global.reshape`.
func (v Values) Given() map[string]any {
	own, global := v.own()
	given, _ := Merge(global, own)[Key].(map[string]any)
	given = maps.Clone(given)
	delete(given, "global") // Helm copies that into a subchart's values.
	return given
}

// WithoutPatches returns only the settings, less their patches.
func (v Values) WithoutPatches() Values {
	given := v.Given()
	delete(given, "patches")
	return Values{Tree: map[string]any{Key: given}}
}
