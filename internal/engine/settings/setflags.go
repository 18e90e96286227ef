package settings

import (
	"encoding/json"
	"maps"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
)

// SetFlag is --set or one of its relatives.
type SetFlag struct {
	Name string
	// Assign writes the flag's text into values. read gives the content of a file that it names.
	Assign assign
}

type assign func(text string, into map[string]any, read func(name string) ([]byte, error)) error

// SetFlags are in the order in which Helm applies them, after the values files.
var SetFlags = []SetFlag{
	{"set-json", readsNoFile(parseJSON)},
	{"set", readsNoFile(strvals.ParseInto)},
	{"set-string", readsNoFile(strvals.ParseIntoString)},
	{"set-file", parseFile},
	{"set-literal", readsNoFile(strvals.ParseLiteralInto)},
}

func readsNoFile(parse func(string, map[string]any) error) assign {
	return func(text string, into map[string]any, _ func(string) ([]byte, error)) error { return parse(text, into) }
}

// IsJSONObject reports whether the text of a --set-json is a whole object, which Helm 4 takes, and not key=JSON.
func IsJSONObject(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

func parseJSON(text string, into map[string]any) error {
	if !IsJSONObject(text) {
		return strvals.ParseJSON(text, into)
	}
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return err
	}
	maps.Copy(into, Merge(into, object))
	return nil
}

func parseFile(text string, into map[string]any, read func(string) ([]byte, error)) error {
	return strvals.ParseIntoFile(text, into, func(name []rune) (any, error) {
		content, err := read(string(name))
		return string(content), err
	})
}
