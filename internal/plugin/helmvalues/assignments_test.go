package helmvalues

import (
	"slices"
	"strings"
	"testing"
)

func TestAssignments(t *testing.T) {
	for _, test := range []struct {
		flag string
		want []string
	}{
		{"set", []string{""}},
		{"set", []string{"a=1", "b=", "c=x=y", ""}},
		{"set", []string{`a=1\,b=2`, `c\=d=\\`, "e=3"}},
		{"set", []string{`a={1,\},2}`, "b=x{", "c=}"}},
		{"set", []string{`a=1\`}},
		{"set-json", []string{`a={"b":[1,2],"c":"},\""} `, "d=1", "e=", `f="x,y"`}},
		{"set-literal", []string{"a=1,b=2"}},
	} {
		if got := assignments(test.flag, strings.Join(test.want, ",")); !slices.Equal(got, test.want) {
			t.Errorf("--%s: got %q, want %q", test.flag, got, test.want)
		}
	}
}
