package valuesschema_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

const (
	referencePath  = "../docs/settings.md"
	referenceStart = "<!-- Generated from values-schema by: go generate ./values-schema -->\n"
	referenceEnd   = "<!-- End of the generated part -->\n"
)

// pages say more of a setting, or of all below it.
var pages = map[string]string{
	"kind": "switching-kinds.md", "handoverFrom": "switching-kinds.md", "minReplicas": "policy.md#minreplicas", "podDefaults": "policy.md#poddefaults",
	"podTemplate": "overrides.md#podtemplate", "podTemplateTpl": "overrides.md#podtemplatetpl", "patches": "overrides.md#patches",
	"allow": "findings.md", "guard": "running-releases.md#the-guard", "customWorkloads": "operators.md", "workloads": "#which-workloads-a-setting-reaches",
}

func reference() string {
	forWorkloads := reflect.TypeFor[valuesschema.Workload]()
	const head = "\n\n| Setting | Values | Meaning |\n| --- | --- | --- |\n"
	return "\nFor all workloads or, in an entry under `workloads`, for some:" + head + rows(forWorkloads, "", nil) +
		"\nOnly at the top level:" + head + rows(reflect.TypeFor[valuesschema.Settings](), "", append(keysOf(forWorkloads), "global")) +
		"\nOnly in an entry under `workloads`, or in a patch:" + head + rows(reflect.TypeFor[valuesschema.Entry](), "workloads.NAME.", keysOf(forWorkloads)) +
		rows(reflect.TypeFor[valuesschema.Patch](), "patches[].", nil) + "\n"
}

func keysOf(group reflect.Type) (keys []string) {
	for _, field := range valuesschema.Fields(group) {
		keys = append(keys, field.Key)
	}
	return keys
}

func rows(group reflect.Type, prefix string, except []string) (text string) {
	for _, key := range valuesschema.Fields(group) {
		field, path := group.FieldByIndex(key.Index), prefix+key.Key
		name := "`" + path + "`"
		if pages[path] != "" {
			name = "[" + name + "](" + pages[path] + ")"
		}
		switch {
		case slices.Contains(except, key.Key):
		case field.Type.Kind() == reflect.Struct && field.Type != reflect.TypeFor[valuesschema.Target]():
			text += rows(field.Type, path+".", nil)
		default:
			text += fmt.Sprintf("| %s | %s | %s |\n", name, valuesOf(field), strings.ReplaceAll(field.Tag.Get("doc"), "*", `\*`))
		}
	}
	return text
}

func valuesOf(field reflect.StructField) string {
	t, tag := field.Type, field.Tag
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case tag.Get("enum") != "":
		return "`" + strings.ReplaceAll(tag.Get("enum"), ",", "`, `") + "`"
	case t == reflect.TypeFor[valuesschema.Amount]():
		return "A number or a percentage"
	case t == reflect.TypeFor[valuesschema.Target]():
		return "`" + strings.Join(keysOf(t), "`, `") + "`"
	case tag.Get("max") != "":
		return tag.Get("min") + " to " + tag.Get("max")
	case tag.Get("min") != "":
		return tag.Get("min") + " or more"
	}
	return map[reflect.Kind]string{reflect.Bool: "`true`, `false`", reflect.String: "Text", reflect.Slice: "A list", reflect.Map: "A map"}[t.Kind()]
}

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	before, rest, hasStart := strings.Cut(string(page), referenceStart)
	got, after, hasEnd := strings.Cut(rest, referenceEnd)
	if !hasStart || !hasEnd {
		t.Fatalf("%s has no generated part (%v)", referencePath, err)
	}
	if *update {
		err = os.WriteFile(referencePath, []byte(before+referenceStart+reference()+referenceEnd+after), 0o644)
	}
	if err != nil || !*update && got != reference() {
		t.Errorf("%s is stale; run go generate ./... (%v)", referencePath, err)
	}
}
