// Package settings takes values from arguments, carriers or a caller, and
// works out which settings hold for each workload.
package settings

import (
	"io"
	"os"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Arguments are Helm's flags for values.
type Arguments struct {
	Files, Set, SetString, SetJSON, SetFile, SetLiteral []string
}

// Values merges the arguments in Helm's order. A file is a local path, or "-" for stdin.
func (a Arguments) Values() (map[string]any, error) {
	values, faults := a.read()
	return values.Tree, finding.Fail(faults)
}

// ForFilter is Values for the filter itself, which passes nothing on to a
// chart: a --set outside the settings' keys can only be a mistake.
func (a Arguments) ForFilter() Values {
	values, faults := a.read()
	for _, source := range values.sources {
		if source.text == nil {
			faults = append(faults, strayKeys(source)...)
		}
	}
	values.faults = faults
	return values
}

func (a Arguments) read() (Values, []finding.Finding) {
	values := Values{Tree: map[string]any{}}
	var faults []finding.Finding
	for _, name := range a.Files {
		text, err := readFile(name)
		if err != nil {
			faults = append(faults, finding.BadSetting.Fault(name, "", err.Error(), "give the path of a values file, as seen from where Helm runs"))
			continue
		}
		tree, err := ParseValues(text)
		if err != nil {
			faults = append(faults, finding.BadSetting.Fault(name, "", err.Error(), "a values file is a YAML map, in UTF-8 or in UTF-16 with a byte-order mark, indented with spaces"))
			continue
		}
		values.Tree = Merge(values.Tree, tree)
		// Parsed again on demand, since --set edits the merged tree in place.
		values.sources = append(values.sources, source{name: name, text: text})
	}
	for _, flag := range SetFlags {
		for _, text := range flag.given(a) {
			if err := flag.Assign(text, values.Tree, readFile); err != nil {
				faults = append(faults, finding.BadSetting.Fault("--"+flag.Name, "", err.Error(), "write it as Helm takes it, such as --set reshape.kind=DaemonSet"))
				continue
			}
			// Only its keys are needed, and standard input cannot be read twice.
			alone := map[string]any{}
			if flag.Assign(text, alone, func(string) ([]byte, error) { return nil, nil }) == nil {
				values.sources = append(values.sources, source{name: "--" + flag.Name, tree: alone})
			}
		}
	}
	return values, faults
}

func readFile(name string) ([]byte, error) {
	if strings.TrimSpace(name) == "-" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(name)
}

func strayKeys(from source) (faults []finding.Finding) {
	stray := func(prefix, key string) {
		remedy := "give the chart's own values to Helm; the filter takes only reshape.* and global.reshape.*"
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
