package customresource

import (
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// meets reports whether the resource meets a condition: terms parted by commas, all of which must hold.
// A term is path=value, path!=value, or a path that is set and not false.
func (c *custom) meets(condition string) bool {
	for term := range strings.SplitSeq(condition, ",") {
		path, want, compares := strings.Cut(term, "=")
		path, negated := strings.CutSuffix(path, "!")
		value := c.resourceValue(path)
		holds := value.Exists() && (value.Type() != yamldoc.Bool || value.IsTrue())
		if compares {
			holds = (value.Text() == want) != negated
		}
		if !holds {
			return false
		}
	}
	return true
}

// describe returns a condition with its paths in full.
func (c *custom) describe(condition string) string {
	terms := strings.Split(condition, ",")
	for i, term := range terms {
		terms[i] = c.resourcePath(term).String()
	}
	return strings.Join(terms, " with ")
}
