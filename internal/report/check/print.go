package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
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
		return report.Red.In("blocks")
	case outcome == passes:
		return report.Green.In("passes")
	default:
		return report.Yellow.In("depends on " + outcome.DependsOn)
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
	if r.Nodes != nil {
		r.writeNodes(page)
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

// drains returns a heading, the nodes that may not drain, and the commands that let them.
func (r Result) drains() (heading string, stuck []Node, commands []string) {
	stuck = slices.DeleteFunc(slices.Clone(r.Nodes), func(n Node) bool { return n.Drain == scheduler.Passes })
	for _, node := range stuck {
		for _, cause := range node.Causes {
			commands = append(commands, cause.Remedy)
		}
	}
	slices.Sort(commands)
	return fmt.Sprintf("Drains pass on %d of %s", len(r.Nodes)-len(stuck), spelling.Count(len(r.Nodes), "node")), stuck, slices.Compact(commands)
}

const (
	commandsHeading = "These let them drain, with more pods down at once:"
	unreadHeading   = "You may not list all of these:"
)

// writeNodes gives each command a line to itself, so that it can be copied.
func (r Result) writeNodes(page *report.Page) {
	heading, stuck, commands := r.drains()
	page.Gap()
	page.Line(report.Bold.In(heading + "."))
	styles := map[scheduler.Verdict]report.Style{scheduler.Blocks: report.Red, scheduler.Unknown: report.Yellow}
	for _, node := range stuck {
		page.Paragraph(2, 6, report.Plain.In(node.Name), styles[node.Drain].In(string(node.Drain)+":"), report.Plain.In(node.reason()))
	}
	if commands != nil {
		page.Gap()
		page.Line(report.Bold.In(commandsHeading))
	}
	for _, command := range commands {
		page.Line(report.Plain.In("  " + command))
	}
	if r.Unread != nil {
		page.Gap()
		page.Paragraph(0, 2, report.Yellow.In(unreadHeading), report.Plain.In(spelling.List(r.Unread)))
	}
}

func (r Result) annotateNodes(page *report.Page) {
	heading, stuck, commands := r.drains()
	var lines []string
	for _, node := range stuck {
		lines = append(lines, fmt.Sprintf("%s %s: %s", node.Name, node.Drain, node.reason()))
	}
	if commands != nil {
		lines = append(append(lines, commandsHeading), commands...)
	}
	if r.Unread != nil {
		lines = append(lines, unreadHeading+" "+spelling.List(r.Unread))
	}
	if lines != nil {
		page.Annotation("notice", heading, lines...)
	}
}

// reason says why a node's drain does not pass.
func (n Node) reason() string {
	if n.Drain == scheduler.Unknown {
		return "depends on " + n.DependsOn
	}
	var pdbs []string
	for _, cause := range n.Causes {
		pdbs = append(pdbs, cause.String())
	}
	return spelling.List(pdbs)
}

func (c Cause) String() string {
	if c.Release == "" {
		return c.Object
	}
	return c.Object + " (release " + c.Release + ")"
}

// WriteJSON writes the findings and, if anything is known of the cluster, the forecast.
func (r Result) WriteJSON(page *report.Page) error {
	document := struct {
		Findings []finding.Finding `json:"findings"`
		Forecast map[string]string `json:"forecast,omitempty"`
		Nodes    []Node            `json:"nodes,omitzero"`
		Unread   []string          `json:"unread,omitempty"`
	}{append([]finding.Finding{}, r.Findings...), map[string]string{}, r.Nodes, r.Unread}
	if r.Cluster != (Cluster{}) {
		for stage, name := range stageNames {
			document.Forecast[name] = r.Forecast.verdict(Stage(stage)).Text
		}
	}
	return page.JSON(document)
}

// WriteAnnotations writes the findings, and as a notice the forecast or the nodes that may not drain.
func (r Result) WriteAnnotations(page *report.Page) {
	page.Annotations(r.Findings)
	r.annotateNodes(page)
	if cluster := r.Cluster.String(); cluster != "" {
		var lines []string
		for stage, name := range stageNames {
			lines = append(lines, name+": "+r.Forecast.verdict(Stage(stage)).Text)
		}
		page.Annotation("notice", "On "+cluster, lines...)
	}
}
