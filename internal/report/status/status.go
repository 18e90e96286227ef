// Package status prints what stored releases run as.
package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/report"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Status is some releases, and how much to say of each.
type Status struct {
	Releases      []Release `json:"releases"`
	Detailed      bool      `json:"-"`
	AllNamespaces bool      `json:"-"`
}

// Release is one release. Revision and Status are those of its last revision, and the rest of the one that runs.
type Release struct {
	Name      string     `json:"name"`
	Namespace string     `json:"namespace"`
	Revision  int        `json:"revision"`
	Status    string     `json:"status"`
	Workloads []Workload `json:"workloads,omitempty"`
	// Settings are as the user wrote them, and so may be of any shape.
	Settings map[string]any `json:"settings,omitempty"`
	// Guard is on, off or unknown.
	Guard string `json:"guard"`
	// PutOff lists the workloads that get a default with their next change.
	PutOff   []string          `json:"putOff,omitempty"`
	Findings []finding.Finding `json:"findings,omitempty"`
}

// Workload is one that keeps pods running.
type Workload struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	ChartKind string `json:"chartKind"`
}

// AddWorkloads lists those of a manifest.
func (r *Release) AddWorkloads(manifest *release.Release) {
	for _, w := range manifest.Workloads {
		if w.Kind.LongRunning() {
			r.Workloads = append(r.Workloads, Workload{w.Name(), w.Kind.Name, w.ChartKind.Name})
		}
	}
}

func (s Status) name(r Release) string {
	if s.AllNamespaces {
		return r.Namespace + "/" + r.Name
	}
	return r.Name
}

// WriteText writes a page or a row for each release, and then what needs attention.
func (s Status) WriteText(page *report.Page) {
	var rows [][]report.Cell
	for _, r := range s.Releases {
		if s.Detailed {
			r.writePage(page)
		} else {
			rows = append(rows, r.row(s.name(r)))
		}
	}
	if rows != nil {
		page.Table([]string{"RELEASE", "STATUS", "RUNS AS", "GUARD", "SETTINGS", "PUT OFF"}, rows)
	}
	findings := s.findings()
	for _, f := range findings {
		page.Gap()
		page.Finding(f)
	}
	if !s.Detailed {
		page.Gap()
		page.Line(report.Plain.In(spelling.Count(len(s.Releases), "release") + ", " + spelling.Count(len(findings), "finding") + "."))
	}
}

func (s Status) findings() (all []finding.Finding) {
	for _, r := range s.Releases {
		for _, f := range r.Findings {
			f.Object, f.Field = "release "+s.name(r), f.Object
			all = append(all, f)
		}
	}
	return all
}

// row counts the workloads by kind, with the converted ones on lines of their own.
func (r Release) row(name string) []report.Cell {
	counts := map[Workload]int{}
	for _, w := range r.Workloads {
		counts[Workload{Kind: w.Kind, ChartKind: w.ChartKind}]++
	}
	var kinds report.Cell
	for _, w := range slices.SortedFunc(maps.Keys(counts), func(a, b Workload) int { return cmp.Compare(a.Kind+a.ChartKind, b.Kind+b.ChartKind) }) {
		kinds = append(kinds, report.Plain.In(spelling.Count(counts[w], w.Kind)))
		if w.Kind != w.ChartKind {
			kinds = append(kinds, report.Green.In("← "+w.ChartKind))
		}
	}
	plain := func(text string) report.Cell { return report.Cell{report.Plain.In(text)} }
	orDash := func(count int) report.Cell {
		if count == 0 {
			return plain("-")
		}
		return plain(strconv.Itoa(count))
	}
	return []report.Cell{{report.Bold.In(name)}, plain(r.Status), kinds, plain(r.Guard), orDash(len(r.Settings)), orDash(len(r.PutOff))}
}

func (r Release) writePage(page *report.Page) {
	page.Gap()
	page.Paragraph(0, 4, report.Bold.In(r.Name), report.Plain.In(fmt.Sprintf("in %s: revision %d, %s, guard %s", r.Namespace, r.Revision, r.Status, r.Guard)))
	for _, w := range r.Workloads {
		spans := []report.Span{report.Plain.In(w.Kind + "/" + w.Name)}
		if w.Kind != w.ChartKind {
			spans = append(spans, report.Green.In("converted from a "+w.ChartKind))
		}
		if slices.Contains(r.PutOff, w.Kind+"/"+w.Name) {
			spans = append(spans, report.Yellow.In("gets the defaults with its next change"))
		}
		page.Paragraph(2, 6, spans...)
	}
	if len(r.Settings) > 0 {
		page.Gap()
		for line := range strings.Lines(yamldoc.NewMap().With("reshape", r.Settings).YAML()) {
			page.Line(report.Plain.In(strings.TrimSuffix(line, "\n")))
		}
	}
}

func (s Status) WriteJSON(page *report.Page) error { return page.JSON(s) }

// WriteAnnotations writes the findings.
func (s Status) WriteAnnotations(page *report.Page) { page.Annotations(s.findings()) }
