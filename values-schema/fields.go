package valuesschema

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Patterns that the schema publishes and Decode applies.
const (
	percentPattern  = `^(100|[1-9]?[0-9])%$`
	labelKeyPattern = `^$|^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
)

// rules are the constraints in a field's tag.
type rules reflect.StructTag

func (r rules) get(key string) string { return reflect.StructTag(r).Get(key) }

func (r rules) list(key string) []string {
	if r.get(key) == "" {
		return nil
	}
	return strings.Split(r.get(key), ",")
}

func (r rules) choices(t reflect.Type) []string {
	if t == reflect.TypeFor[FindingID]() {
		return finding.Allowable()
	}
	return r.list("enum")
}

func (r rules) bounds() (low, high int) {
	low, _ = strconv.Atoi(r.get("min"))
	if high, _ = strconv.Atoi(r.get("max")); high == 0 {
		high = math.MaxInt32
	}
	return low, high
}

// Field is one key of a group of settings.
type Field struct {
	Key   string
	Index []int // for reflect.Value.FieldByIndex
	typ   reflect.Type
	rules rules
}

// Fields returns the keys of one of this package's structs, in order.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous {
			fields = append(fields, Field{strings.TrimSuffix(field.Tag.Get("json"), ",omitzero"), field.Index, field.Type, rules(field.Tag)})
		}
	}
	return fields
}
