// Package kubeschema knows the fields of Kubernetes' built-in kinds: their
// types, and the keys by which their lists merge.
//
// It reads a table made from k8s.io/api, because linking those types would
// cost the post-renderer more start-up time than a small release takes to process.
package kubeschema

import (
	_ "embed" // for the table
	"strings"
	"sync"
)

//go:generate go test . -update

// table has a line for each struct: its name, then `field=type` for each
// field, parted by spaces. A kind's name is its apiVersion, a dot and the kind.
//
//go:embed types.txt
var table string

// Type is a scalar's name, a struct's name, `{}T` for a map, or `[key]T` for a
// list. The key is empty if a patch replaces the list, and * if it is a set.
type Type string

// The scalar types, and the struct that overrides apply to.
const (
	Any         Type = ""
	String      Type = "string"
	Integer     Type = "integer"
	Boolean     Type = "boolean"
	Quantity    Type = "quantity"
	IntOrString Type = "intOrString"
	PodTemplate Type = "v1.PodTemplateSpec"
	Container   Type = "v1.Container"
	// objectMeta is all that is known of other kinds.
	objectMeta Type = "meta/v1.ObjectMeta"
	// Custom is a kind that is not built in.
	Custom Type = "custom"
)

// Kind returns the type of an object, or Custom.
func Kind(apiVersion, kind string) Type {
	if t := Type(apiVersion + "." + kind); t.Fields() != nil {
		return t
	}
	return Custom
}

var structs sync.Map // Type to map[string]Type

// Fields returns a struct's fields, and nil for any other type.
func (t Type) Fields() map[string]Type {
	if !strings.Contains(string(t), ".") || t[0] == '[' || t[0] == '{' {
		return nil
	}
	if fields, ok := structs.Load(t); ok {
		return fields.(map[string]Type)
	}
	var fields map[string]Type
	if _, rest, ok := strings.Cut(table, "\n"+string(t)+" "); ok {
		line, _, _ := strings.Cut(rest, "\n")
		fields = map[string]Type{}
		for field := range strings.FieldsSeq(line) {
			name, typ, _ := strings.Cut(field, "=")
			fields[name] = Type(typ)
		}
	}
	structs.Store(t, fields)
	return fields
}

// IsMap reports whether values of the type are maps, with fixed keys or free ones.
func (t Type) IsMap() bool {
	return t == Custom || strings.HasPrefix(string(t), "{}") || t.Fields() != nil
}

// Field returns the type of a key in a map, and whether the map can have that key.
func (t Type) Field(key string) (Type, bool) {
	if values, ok := strings.CutPrefix(string(t), "{}"); ok {
		return Type(values), true
	}
	if t == Custom && key == "metadata" {
		return objectMeta, true
	}
	if t == Any || t == Custom {
		return Any, true
	}
	field, ok := t.Fields()[key]
	return field, ok
}

// List returns a list's merge key and the type of its items, and whether the type is a list.
func (t Type) List() (mergeKey string, items Type, ok bool) {
	rest, ok := strings.CutPrefix(string(t), "[")
	if !ok {
		return "", Any, false
	}
	mergeKey, itemType, _ := strings.Cut(rest, "]")
	return mergeKey, Type(itemType), true
}
