package helmvalues

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

var (
	settingsAssignment = regexp.MustCompile(`^` + settingsKey + `[.=\[]`)
	// JSON allows these in a string; Helm's YAML reader rejects or folds them.
	notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)
)

// moveSettingsUnderGlobal rewrites each flag that sets reshape to set
// global.reshape. Every other value reaches Helm by the flag that it came in,
// since the flag decides its type and its precedence.
func (r *Request) moveSettingsUnderGlobal() (err error) {
	r.Args.Flags = slices.Clone(r.Args.Flags)
	for i, flag := range r.Args.Flags {
		var tree map[string]any
		switch {
		case flag.Name == "values":
			tree, err = r.readValuesFile(flag)
		case flag.Name == "set-json" && settings.IsJSONObject(flag.Value):
			err = json.Unmarshal([]byte(flag.Value), &tree)
		case slices.ContainsFunc(settings.SetFlags, func(set settings.SetFlag) bool { return set.Name == flag.Name }):
			r.Args.Flags[i].Value = assignmentsUnderGlobal(flag)
		}
		if _, hasSettings := tree[settingsKey]; hasSettings {
			r.Args.Flags[i], err = treeUnderGlobal(flag, tree)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func assignmentsUnderGlobal(flag helmcli.Flag) string {
	parts := assignments(flag.Name, flag.Value)
	for i, part := range parts {
		if settingsAssignment.MatchString(part) {
			parts[i] = globalKey + "." + part
		}
	}
	return strings.Join(parts, ",")
}

// treeUnderGlobal rewrites a flag that holds a whole values tree.
func treeUnderGlobal(flag helmcli.Flag, tree map[string]any) (helmcli.Flag, error) {
	moved := tree[settingsKey]
	delete(tree, settingsKey)
	if moved != nil { // A bare "reshape:" must not erase the file's global.reshape.
		tree = settings.Merge(tree, map[string]any{globalKey: map[string]any{settingsKey: moved}})
	}
	content, err := json.Marshal(tree)
	if flag.Name == "set-json" {
		return helmcli.Flag{Name: flag.Name, Value: string(content)}, err
	}
	content = notYAML.ReplaceAllFunc(content, func(character []byte) []byte {
		code, _ := utf8.DecodeRune(character)
		return fmt.Appendf(nil, `\u%04x`, code)
	})
	return helmcli.Flag{Name: flag.Name, Content: content}, err
}
