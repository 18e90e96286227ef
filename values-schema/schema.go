package valuesschema

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"unicode"
)

//go:generate go test . -run IsCurrent -update

// schema is the part of JSON Schema draft 7 that the settings need.
type schema struct {
	Draft                string             `json:"$schema,omitempty"`
	Title                string             `json:"title,omitempty"`
	Description          string             `json:"description,omitempty"`
	Type                 []string           `json:"type,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Pattern              string             `json:"pattern,omitempty"`
	Minimum              *int               `json:"minimum,omitempty"`
	Maximum              *int               `json:"maximum,omitempty"`
	AnyOf                []*schema          `json:"anyOf,omitempty"`
	Not                  *schema            `json:"not,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"` // false or a schema
}

// JSONSchema returns the schema of the value of the `reshape` key.
func JSONSchema() []byte {
	root := schemaOf(reflect.TypeFor[Settings](), "")
	root.Draft, root.Title = "http://json-schema.org/draft-07/schema#", "helm-reshape settings"
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(root); err != nil {
		panic(err) // it holds only strings, numbers and itself
	}
	return text.Bytes()
}

func schemaOf(t reflect.Type, r rules) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	s := &schema{Description: r.get("doc")}
	low, high := r.bounds()
	switch {
	case t == reflect.TypeFor[Amount]():
		s.Type, s.Pattern, s.Minimum, s.Maximum = []string{"integer", "string"}, percentPattern, &low, &high
	case t.Kind() == reflect.Int:
		s.Type, s.Minimum, s.Maximum = []string{"integer"}, &low, &high
	case t.Kind() == reflect.Bool:
		s.Type = []string{"boolean"}
	case t.Kind() == reflect.String:
		s.Type = []string{"string"}
		if choices := r.choices(t); choices != nil {
			// The enum is for editors to offer; the pattern admits the other letter cases.
			s.AnyOf = []*schema{{Enum: choices}, {Pattern: anyCase(choices)}}
		} else if r.get("format") == "labelKey" {
			s.Pattern = labelKeyPattern
		}
	case t.Kind() == reflect.Slice:
		s.Type, s.Items = []string{"array"}, schemaOf(t.Elem(), "")
	case t.Kind() == reflect.Map:
		s.Type = []string{"object"}
		if t.Elem().Kind() != reflect.Interface {
			s.AdditionalProperties = schemaOf(t.Elem(), "")
		}
	default:
		describeGroup(s, t, r)
	}
	if r.get("required") == "" {
		s.Type = append(s.Type, "null")
	}
	return s
}

func describeGroup(s *schema, t reflect.Type, r rules) {
	s.Type, s.Properties, s.AdditionalProperties = []string{"object"}, map[string]*schema{}, false
	for _, field := range Fields(t) {
		s.Properties[field.Key] = schemaOf(field.typ, field.rules)
		if field.rules.get("required") != "" {
			s.Required = append(s.Required, field.Key)
		}
	}
	if pair := r.list("exclusive"); pair != nil {
		set := &schema{Not: &schema{Type: []string{"null"}}}
		s.Not = &schema{Type: []string{"object"}, Required: pair, Properties: map[string]*schema{pair[0]: set, pair[1]: set}}
	}
}

func anyCase(choices []string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(choices, "|") {
		if unicode.IsLetter(r) {
			pattern.WriteString("[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	return "^(" + pattern.String() + ")?$"
}
