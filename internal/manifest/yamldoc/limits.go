package yamldoc

import (
	"bytes"
	"fmt"
)

// Limits on input, all far above real releases, which Helm caps near 1 MiB compressed.
const (
	// MaxBytes is the largest stream.
	MaxBytes = 128 << 20
	// MaxDocuments is how many documents a stream may have.
	MaxDocuments = 200_000
	// MaxValues bounds the documents that are parsed. It is judged before parsing,
	// from the lines and punctuation that could start a value.
	MaxValues = 4_000_000
	// MaxDepth is the deepest nesting of maps and lists in a parsed document.
	MaxDepth = 200
	// MaxAliasValues is how many values a stream's aliases may expand to.
	// Each aliasTextUnit bytes of text count as one more value.
	MaxAliasValues = 500_000
	aliasTextUnit  = 64
)

var (
	errTooLarge         = fmt.Errorf("the input is larger than the limit of %d MiB", MaxBytes>>20)
	errTooManyDocuments = fmt.Errorf("the input has more than the limit of %d documents", MaxDocuments)
	errTooManyValues    = fmt.Errorf("the workloads and related objects have more than the limit of %d lines and values", MaxValues)
	errTooDeep          = fmt.Errorf("maps and lists nest deeper than the limit of %d levels, or an anchor contains itself", MaxDepth)
	errTooManyAliases   = fmt.Errorf("aliases expand to more than the limit of %d values", MaxAliasValues)
)

// valuesAtMost counts the marks that can start a value.
func valuesAtMost(text []byte) (count int) {
	for _, mark := range []string{"\n", "\r", ",", "[", "{", "- ", "? ", "\u0085", "\u2028", "\u2029"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// Error is a fault in the stream's syntax.
type Error struct {
	Line    int    // in the stream; 0 if the fault has no one place
	Source  string // the template that rendered the document, if Helm said
	Problem string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Problem
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Problem)
}
