package finding

import (
	"errors"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// List is all that one run has found, in order.
type List []Finding

// Add appends findings.
func (l *List) Add(findings ...Finding) { *l = append(*l, findings...) }

func (l List) Has(d *Declaration) bool {
	return slices.ContainsFunc(l, func(f Finding) bool { return f.ID == d.ID })
}

// Of returns the findings of those severities.
func (l List) Of(severities ...Severity) List {
	return slices.DeleteFunc(append(List{}, l...), func(f Finding) bool { return !slices.Contains(severities, f.Severity) })
}

// Err returns a Failure of the errors, each once and bad input first, or nil if there is none.
func (l List) Err() error {
	var failure Failure
	seen := map[Finding]bool{}
	for _, badInput := range []bool{true, false} {
		for _, f := range l {
			if f.Severity == Error && (f.ID == BadInput.ID) == badInput && !seen[f] {
				seen[f], failure = true, append(failure, f)
			}
		}
	}
	if failure == nil {
		return nil
	}
	return failure
}

// Failure is the error for a release that must not be applied. It lists every cause.
type Failure []Finding

// mostPrinted keeps a file of the wrong sort from flooding the terminal.
const mostPrinted = 200

func (f Failure) Error() string {
	text := spelling.Count(len(f), "problem") + ", so nothing was changed"
	for _, cause := range f[:min(len(f), mostPrinted)] {
		text += "\n" + cause.String()
	}
	if len(f) > mostPrinted {
		text += fmt.Sprintf("\nand %d more", len(f)-mostPrinted)
	}
	return text
}

// IsRefusal reports whether settings and input were valid, and a rule refused the result.
func (f Failure) IsRefusal() bool { return !List(f).Has(BadSetting) && !List(f).Has(BadInput) }

// ExitCode is 0 for no error, 1 for a refusal, and 2 for anything else.
func ExitCode(err error) int {
	var failure interface{ IsRefusal() bool }
	switch {
	case err == nil:
		return 0
	case errors.As(err, &failure) && failure.IsRefusal():
		return 1
	}
	return 2
}
