package postrender

import (
	"errors"

	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Finding is one change, risk or fault.
type Finding struct {
	// ID is one of those in docs/findings.md, such as pdb-added.
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	// Object is Kind/name, or the place of a fault in settings or input.
	Object  string `json:"object"`
	Field   string `json:"field"`
	Message string `json:"message"`
	// Remedy resolves a risk, or turns a change off.
	Remedy string `json:"remedy"`
}

// String prints the finding for a terminal.
func (f Finding) String() string { return finding.Finding(f).String() }

// Severity says whether a finding is a change, a risk or a fault.
type Severity = finding.Severity

// The severities, mildest first.
const (
	Change  = finding.Change
	Warning = finding.Warning
	Error   = finding.Error
)

// Failure is the error for bad settings, bad input or a refusal. It lists every cause.
type Failure []Finding

func (f Failure) Error() string { return finding.Failure(convert[finding.Finding](f)).Error() }

// IsRefusal reports whether settings and input were valid, and a rule refused the result.
func (f Failure) IsRefusal() bool { return finding.Failure(convert[finding.Finding](f)).IsRefusal() }

// ExitCode gives the command's exit status for an error: 0 for none, 1 for a
// refusal, and 2 for anything else, such as bad settings or input.
func ExitCode(err error) int { return finding.ExitCode(err) }

func convert[To, From Finding | finding.Finding](from []From) (to []To) {
	for _, f := range from {
		to = append(to, To(f))
	}
	return to
}

func failure(findings finding.List) error {
	if causes, failed := errors.AsType[finding.Failure](findings.Err()); failed {
		return Failure(convert[Finding](causes))
	}
	return nil
}
