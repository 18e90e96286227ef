package helmvalues

import "testing"

func TestWhereASchemaAcceptsTheSettings(t *testing.T) {
	for _, test := range []struct {
		schema       string
		root, global bool
	}{
		{``, true, true},
		{`{"properties": {"image": {}}}`, true, true},
		{`{"additionalProperties": false}`, false, false},
		{`{"additionalProperties": false, "properties": {"reshape": {}}}`, true, false},
		{`{"additionalProperties": false, "properties": {"global": {"type": "object"}}}`, false, true},
		{`{"additionalProperties": false, "properties": {"global": {"additionalProperties": false}}}`, false, false},
		{`{"additionalProperties": false, "patternProperties": {"^re": {}}}`, true, false},
		{`{"$ref": "#/$defs/a~1b", "$defs": {"a/b": {"additionalProperties": false, "properties": {"global": true}}}}`, false, true},
		{`{"unevaluatedProperties": false, "allOf": [{"properties": {"global": {}}}]}`, false, true},
		{`{"$ref": "#/$defs/loop", "$defs": {"loop": {"$ref": "#/$defs/loop"}}}`, true, true},
	} {
		c := chart{schema: []byte(test.schema)}
		if root, global := c.accepts("reshape"), c.accepts("global", "reshape"); root != test.root || global != test.global {
			t.Errorf("%s: accepts reshape %t and global.reshape %t", test.schema, root, global)
		}
	}
}
