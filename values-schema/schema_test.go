package valuesschema_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

var update = flag.Bool("update", false, "write the subchart's schema and the table in docs/settings.md")

func TestSubchartSchemaIsCurrent(t *testing.T) {
	const path = "../chart/reshape/values.schema.json"
	if *update {
		if err := os.WriteFile(path, valuesschema.JSONSchema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if shipped, err := os.ReadFile(path); err != nil || !bytes.Equal(shipped, valuesschema.JSONSchema()) {
		t.Errorf("%s is stale; run go generate ./... (%v)", path, err)
	}
}

var trialValues = strings.Fields(`null true 0 1 -1 1.0 1.5 100 101 2147483648 "" "1" "0%" "50%" "050%" "101%" "1%\n" "x" "a\tb" "a/b" "a/b/c"
	"DaemonSet" "daemonset" "Daemonſet" "REQUIRED" "bykind" "Recreate" "AlwaysAllow" "converted" [] [null] [1] ["shared-claim"] ["converted"] [{}]
	[{"patch":"x"}] [{"patch":null}] {} {"unknown":1} {"unknown":null} {"unknown":"x"}
	{"minAvailable":1,"maxUnavailable":1} {"minAvailable":1,"maxUnavailable":null}`)

// places returns JSON texts with a hole, %, at each place in the settings.
func places(t reflect.Type) []string {
	all := []string{"%"}
	wrap := func(before string, inner reflect.Type, after string) {
		for _, place := range places(inner) {
			all = append(all, before+place+after)
		}
	}
	switch t.Kind() {
	case reflect.Struct:
		for _, field := range valuesschema.Fields(t) {
			wrap(`{"`+field.Key+`":`, t.FieldByIndex(field.Index).Type, "}")
		}
	case reflect.Map:
		wrap(`{"name":`, t.Elem(), "}")
	case reflect.Slice:
		wrap("[", t.Elem(), "]")
	}
	return all
}

func TestSchemaAndDecodeAcceptTheSame(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(valuesschema.JSONSchema()))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("schema.json", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	schema, accepted, refused := compiler.MustCompile("schema.json"), 0, 0
	for _, place := range places(reflect.TypeFor[valuesschema.Settings]()) {
		for _, trial := range trialValues {
			text := strings.Replace(place, "%", trial, 1)
			var value any
			if err := json.Unmarshal([]byte(text), &value); err != nil {
				t.Fatal(text, err)
			}
			_, faults := valuesschema.Decode(value)
			switch err := schema.Validate(value); {
			case (err == nil) != (faults == nil):
				t.Errorf("%s: the schema says %v, and Decode %v", text, err, faults)
			case err == nil:
				accepted++
			default:
				refused++
			}
		}
	}
	if accepted == 0 || refused == 0 {
		t.Errorf("%d accepted and %d refused", accepted, refused)
	}
}
