package postrender_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/postrender"
)

const serviceStart = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"

func nested(depth int) string {
	return serviceStart + "x: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "\n"
}

// aliases expands to 10 to the power of levels copies of a value.
func aliases(levels int, value string) string {
	text := serviceStart + "a0: &a0 " + value + "\n"
	for level := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level+1, strings.Repeat(fmt.Sprintf("*a%d,", level), 10))
	}
	return text
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for name, test := range map[string]struct{ input, want string }{
		"size":             {strings.Repeat("#", yamldoc.MaxBytes+1), "limit of 128 MiB"},
		"documents":        {strings.Repeat("---\n", yamldoc.MaxDocuments+2), "limit of 200000 documents"},
		"JSON documents":   {strings.Repeat("{}", yamldoc.MaxDocuments+2), "limit of 200000 documents"},
		"values":           {serviceStart + "x: [" + strings.Repeat("1,", yamldoc.MaxValues) + "]\n", "limit of 4000000 lines and values"},
		"nesting":          {nested(yamldoc.MaxDepth + 1), "limit of 200 levels"},
		"JSON nesting":     {strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "limit of 200 levels"},
		"anchor in itself": {serviceStart + "x: &x [*x]\n", "an anchor contains itself"},
		"aliases":          {aliases(12, "x"), "aliases expand to more than"},
		"aliases of text":  {aliases(3, strings.Repeat("x", 1<<20)), "aliases expand to more than"},
		"aliases, spread":  {strings.Repeat("---\n"+aliases(4, "x"), 100), "aliases expand to more than"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := new(postrender.Renderer).Render([]byte(test.input))
			if postrender.ExitCode(err) != 2 || !strings.Contains(err.Error(), test.want) || !strings.HasPrefix(err.Error(), "1 problem") {
				t.Errorf("got %.300v, want one problem with %q", err, test.want)
			}
		})
	}
}

func TestInputWithinTheLimitsPassesWhole(t *testing.T) {
	for name, input := range map[string]string{
		"nesting":      nested(yamldoc.MaxDepth),
		"aliases":      aliases(4, "x"),
		"a 20 MB line": serviceStart + "x: " + strings.Repeat("x", 20<<20) + "\n",
	} {
		result, err := new(postrender.Renderer).Render([]byte(input))
		if err != nil || string(result.Bytes()) != input {
			t.Errorf("%s: changed, or failed with %.300v", name, err)
		}
	}
}
