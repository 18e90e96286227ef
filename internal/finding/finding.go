// Package finding declares everything that helm-reshape can say about a
// release: each change, each risk and each fault.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a finding is a change, a risk or a fault.
type Severity string

// The severities, mildest first.
const (
	// Note says why a default was left out.
	Note    Severity = "note"
	Change  Severity = "change"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Finding is one statement about one field of one object. postrender.Finding documents the fields.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	Object   string   `json:"object"`
	Field    string   `json:"field"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
}

// Summary joins the object, the field and the message.
func (f Finding) Summary() string {
	return strings.Join(slices.DeleteFunc([]string{f.Object, f.Field, f.Message}, func(part string) bool { return part == "" }), ": ")
}

func (f Finding) String() string {
	text := fmt.Sprintf("%s: %s [%s]", f.Severity, Printable(f.Summary()), f.ID)
	if f.Remedy != "" {
		text += "\n  " + Printable(f.Remedy)
	}
	return text
}

// Printable replaces control characters, so that a chart's text cannot drive a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return ' '
		}
		return r
	}, text)
}

// Declaration is one sort of finding.
type Declaration struct {
	ID       string
	Severity Severity
	// Doc is the reason, for the reference page and for explain.
	Doc string
	// Message is a format for the arguments given to New. Without one, the argument is the message.
	Message string
	// Remedy may hold WorkloadPath.
	Remedy string
	// Final errors cannot be accepted through `allow`.
	Final bool
}

// WorkloadPath stands in a remedy for the settings of the workload concerned.
const WorkloadPath = "reshape.workloads.NAME"

// PathOf returns the settings of a workload, as --set takes them from a shell.
func PathOf(workload string) string { return "reshape.workloads." + SetKey(workload) }

// SetKey escapes the dots in one key of a --set path, and keeps a shell from dropping the escapes.
func SetKey(key string) string {
	if !strings.Contains(key, ".") {
		return key
	}
	return "'" + strings.ReplaceAll(key, ".", `\.`) + "'"
}

// New makes a finding. workload names the entry under reshape.workloads that its remedy speaks of.
func (d *Declaration) New(object, field, workload string, args ...any) Finding {
	remedy := d.Remedy
	if workload != "" {
		remedy = strings.ReplaceAll(remedy, WorkloadPath, PathOf(workload))
	}
	return Finding{d.ID, d.Severity, object, field, fmt.Sprintf(cmp.Or(d.Message, "%s"), args...), remedy}
}

// WithRemedy returns the declaration with a remedy that fits one case.
func (d Declaration) WithRemedy(remedy string) *Declaration {
	d.Remedy = remedy
	return &d
}

// A section of the reference page lists its declarations in the order of their file.
type section []*Declaration

var changes, notes, risks, checks, states, faults section

func (s *section) declare(d Declaration) *Declaration {
	*s = append(*s, &d)
	return &d
}

// All returns every declaration, in the order of the reference page.
func All() []*Declaration { return slices.Concat(changes, notes, risks, checks, states, faults) }

// Allowable returns the ids that `allow` takes.
func Allowable() []string {
	var ids []string
	for _, d := range All() {
		if d.Severity.IsRisk() && !d.Final {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

// Rank orders severities, the mildest lowest. It is negative for a word that is none.
func (s Severity) Rank() int { return slices.Index([]Severity{Note, Change, Warning, Error}, s) }

// Reasons returns each declaration's Doc by its id.
func Reasons() map[string]string {
	reasons := map[string]string{}
	for _, d := range All() {
		reasons[d.ID] = d.Doc
	}
	return reasons
}

// IsRisk is true of a warning and an error.
func (s Severity) IsRisk() bool { return s.Rank() >= Warning.Rank() }
