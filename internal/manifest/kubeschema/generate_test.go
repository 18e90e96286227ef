package kubeschema

import (
	"cmp"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes/scheme"
)

var update = flag.Bool("update", false, "write types.txt")

func TestTableIsCurrent(t *testing.T) {
	lines := generator{}
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		_, isObject := goType.FieldByName("ObjectMeta")
		if isObject && (gvk.Version == "v1" || gvk.Version == "v2") && strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") {
			lines.addStruct(gvk.GroupVersion().String()+"."+gvk.Kind, goType)
		}
	}
	want := "# Generated from k8s.io/api (Apache-2.0) by `go generate`. Do not edit.\n"
	for _, name := range slices.Sorted(maps.Keys(lines)) {
		want += name + " " + lines[name] + "\n"
	}
	if *update {
		if err := os.WriteFile("types.txt", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if table != want {
		t.Error("types.txt is stale; run go generate ./...")
	}
}

// generator holds the fields of each struct, as the table spells them.
type generator map[string]string

func (g generator) addStruct(name string, goType reflect.Type) {
	if _, seen := g[name]; !seen {
		g[name] = ""
		g[name] = strings.Join(g.fields(goType), " ")
	}
}

func (g generator) fields(goType reflect.Type) (fields []string) {
	for field := range goType.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		mergeKey := ""
		if strings.Contains(field.Tag.Get("patchStrategy"), "merge") {
			mergeKey = cmp.Or(field.Tag.Get("patchMergeKey"), "*")
		}
		switch {
		case key == "" && field.Anonymous:
			fields = append(fields, g.fields(field.Type)...)
		case key == "status" && field.Type.Kind() == reflect.Struct:
			fields = append(fields, "status=")
		case key != "-" && field.IsExported():
			fields = append(fields, key+"="+string(g.typeOf(field.Type, mergeKey)))
		}
	}
	return fields
}

func (g generator) typeOf(goType reflect.Type, mergeKey string) Type {
	switch goType.Name() {
	case "Quantity":
		return Quantity
	case "IntOrString":
		return IntOrString
	case "Time", "MicroTime", "Duration":
		return String
	case "RawExtension", "FieldsV1":
		return Any
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return g.typeOf(goType.Elem(), mergeKey)
	case reflect.String:
		return String
	case reflect.Bool:
		return Boolean
	case reflect.Int32, reflect.Int64:
		return Integer
	case reflect.Map:
		return "{}" + g.typeOf(goType.Elem(), "")
	case reflect.Slice:
		if goType.Elem().Kind() == reflect.Uint8 {
			return String
		}
		return Type("["+mergeKey+"]") + g.typeOf(goType.Elem(), "")
	case reflect.Struct:
		group := strings.NewReplacer("k8s.io/api/core/", "", "k8s.io/api/", "", "k8s.io/apimachinery/pkg/apis/", "").Replace(goType.PkgPath())
		g.addStruct(group+"."+goType.Name(), goType)
		return Type(group + "." + goType.Name())
	}
	return Any
}
