// Package settings takes values from arguments, carriers or a caller, and
// works out which settings hold for each workload.
package settings

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Arguments are Helm's flags for values, as the post-renderer takes them.
type Arguments struct{ Files, Set, SetString, SetJSON []string }

// Values merges the arguments in Helm's order. A file is a local path, or "-" for stdin.
// Nothing is passed on to a chart, so a --set outside the settings' keys is a mistake.
func (a Arguments) Values() Values {
	values := Values{Tree: map[string]any{}}
	fault := func(place string, err error, remedy string) {
		values.faults = append(values.faults, finding.BadSetting.Fault(place, "", err.Error(), remedy))
	}
	for _, name := range a.Files {
		text, err := readFile(name)
		if err != nil {
			fault(name, err, "give the path of a values file, as seen from where Helm runs")
			continue
		}
		tree, err := ParseValues(text)
		if err != nil {
			fault(name, err, "a values file is a YAML map, in UTF-8 or in UTF-16 with a byte-order mark, indented with spaces")
			continue
		}
		values.Tree = Merge(values.Tree, tree)
		// Parsed again on demand, since --set edits the merged tree in place.
		values.sources = append(values.sources, source{name: name, text: text})
	}
	given := map[string][]string{"set": a.Set, "set-string": a.SetString, "set-json": a.SetJSON}
	for _, flag := range SetFlags {
		for _, text := range given[flag.Name] {
			alone := source{name: "--" + flag.Name, tree: map[string]any{}}
			if err := cmp.Or(flag.Assign(text, values.Tree, nil), flag.Assign(text, alone.tree, nil)); err != nil {
				fault(alone.name, err, "write it as Helm takes it, such as --set reshape.kind=DaemonSet")
				continue
			}
			values.sources, values.faults = append(values.sources, alone), append(values.faults, strayKeys(alone)...)
		}
	}
	return values
}

func readFile(name string) ([]byte, error) {
	if strings.TrimSpace(name) == "-" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(name)
}

func strayKeys(from source) (faults []finding.Finding) {
	stray := func(prefix, key string) {
		remedy := "give the chart's own values to Helm; the post-renderer takes only reshape.* and global.reshape.*"
		if spelling.Nearest(key, []string{Key}) != "" {
			remedy = spelling.Suggest(key, []string{Key})
		} else if isSetting(key) {
			remedy = "write " + Key + "." + key
		}
		faults = append(faults, finding.BadSetting.Fault(from.name, prefix+key, "is outside the settings", remedy))
	}
	for _, key := range sortedKeys(from.tree) {
		if global, ok := from.tree[key].(map[string]any); ok && key == GlobalKey {
			for _, key := range sortedKeys(global) {
				if key != Key {
					stray(GlobalKey+".", key)
				}
			}
		} else if key != Key {
			stray("", key)
		}
	}
	return faults
}
