package report

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
)

var severityStyles = map[finding.Severity]Style{finding.Change: Cyan, finding.Warning: Yellow, finding.Error: Red}

// Finding writes a finding as the post-renderer's own messages have it.
func (p *Page) Finding(f finding.Finding) {
	p.Paragraph(0, 4, severityStyles[f.Severity].In(string(f.Severity)+":"), Bold.In(label(f.Object)), Plain.In(FieldLabel(f)), Plain.In(f.Message), Faint.In("["+f.ID+"]"))
	if f.Remedy != "" {
		p.Paragraph(2, 4, Plain.In(f.Remedy))
	}
}

// FieldLabel returns the finding's field to go before its message, without the one name that alone fills a line.
func FieldLabel(f finding.Finding) string {
	return label(strings.ReplaceAll(f.Field, "DuringSchedulingIgnoredDuringExecution", "…"))
}

func label(text string) string {
	if text == "" {
		return ""
	}
	return text + ":"
}

func (p *Page) JSON(value any) error {
	encoder := json.NewEncoder(p)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Annotations writes each finding as a workflow command of GitHub Actions.
func (p *Page) Annotations(findings []finding.Finding) {
	for _, f := range findings {
		level := string(f.Severity)
		if f.Severity == finding.Change {
			level = "notice"
		}
		p.Annotation(level, f.Object+" ["+f.ID+"]", strings.TrimSpace(label(f.Field)+" "+f.Message), f.Remedy)
	}
}

// Annotation writes one workflow command. It is always one line, so that a chart's text cannot start another.
func (p *Page) Annotation(level, title string, lines ...string) {
	escape := func(text string) string { return strings.ReplaceAll(finding.Printable(text), "%", "%25") }
	title = strings.ReplaceAll(strings.ReplaceAll(escape(title), ":", "%3A"), ",", "%2C")
	message := make([]string, len(lines))
	for i, line := range lines {
		message[i] = escape(line)
	}
	fmt.Fprintf(p, "::%s title=%s::%s\n", level, title, strings.Join(message, "%0A"))
}
