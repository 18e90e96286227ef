package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/report"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

var stageNames = [...]string{Install: "install", Test: "test", Upgrade: "upgrade", Drain: "drain"}

func (r Result) Fails(least finding.Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Severity.Rank() >= least.Rank() })
}

func (f Forecast) verdict(stage Stage) report.Span {
	switch outcome := f[stage]; {
	case stage != Install && f[Install].Blocks:
		return report.Faint.In("not reached")
	case outcome.Blocks:
		return report.Red.In(outcome.String())
	case outcome == passes:
		return report.Green.In(outcome.String())
	default:
		return report.Yellow.In(outcome.String())
	}
}

// String describes the cluster, and is "" if nothing is known of it.
func (c Cluster) String() string {
	var parts []string
	if c.Nodes != nil {
		parts = append(parts, spelling.Count(*c.Nodes, "node"))
	}
	if c.Zones != nil {
		parts = append(parts, spelling.Count(*c.Zones, "zone"))
	}
	return strings.Join(parts, " in ")
}

// WriteText writes the findings, the forecast and a summary.
func (r Result) WriteText(page *report.Page) {
	counts := map[finding.Severity]int{}
	for _, f := range r.Findings {
		page.Gap()
		page.Finding(f)
		counts[f.Severity]++
	}
	if cluster := r.Cluster.String(); cluster != "" {
		page.Gap()
		page.Line(report.Bold.In("On " + cluster + ":"))
		for stage, name := range stageNames {
			page.Line(report.Plain.In(fmt.Sprintf("  %-9s", name)), r.Forecast.verdict(Stage(stage)))
		}
	}
	summary := "No findings"
	if len(r.Findings) > 0 {
		summary = spelling.Count(counts[finding.Error], "error") + ", " + spelling.Count(counts[finding.Warning], "warning")
	}
	if r.Allowed > 0 {
		summary += fmt.Sprintf(" (%d allowed by the settings)", r.Allowed)
	}
	page.Gap()
	page.Line(report.Plain.In(summary + "."))
}

// WriteJSON writes the findings and, if anything is known of the cluster, the forecast.
func (r Result) WriteJSON(page *report.Page) error {
	document := struct {
		Findings []finding.Finding `json:"findings"`
		Forecast map[string]string `json:"forecast,omitempty"`
	}{append([]finding.Finding{}, r.Findings...), map[string]string{}}
	if r.Cluster != (Cluster{}) {
		for stage, name := range stageNames {
			document.Forecast[name] = r.Forecast.verdict(Stage(stage)).Text
		}
	}
	return page.JSON(document)
}

// WriteAnnotations writes the findings, and the forecast as a notice.
func (r Result) WriteAnnotations(page *report.Page) {
	page.Annotations(r.Findings)
	if cluster := r.Cluster.String(); cluster != "" {
		var lines []string
		for stage, name := range stageNames {
			lines = append(lines, name+": "+r.Forecast.verdict(Stage(stage)).Text)
		}
		page.Annotation("notice", "On "+cluster, lines...)
	}
}
