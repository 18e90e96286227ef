package explain

import (
	"cmp"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/report"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// pipedWidth suits a log or a pull request.
const pipedWidth = 80

// WriteText writes the table, the changes, the defaults left out, the diff, and last the risks.
func (e Explanation) WriteText(page *report.Page) {
	page.Width = cmp.Or(page.Width, pipedWidth)
	writeTable(page, e.Workloads)
	var objects []string
	var risks []finding.Finding
	changes, refused := map[string][]finding.Finding{}, false
	for _, f := range e.Findings {
		if f.Severity != finding.Change {
			risks, refused = append(risks, f), refused || f.Severity == finding.Error
			continue
		}
		if changes[f.Object] == nil {
			objects = append(objects, f.Object)
		}
		changes[f.Object] = append(changes[f.Object], f)
	}
	reasons := finding.Reasons()
	for _, object := range objects {
		page.Gap()
		page.Line(report.Bold.In(object))
		writeChanges(page, changes[object], reasons)
	}
	if len(e.Notes) > 0 {
		page.Gap()
		page.Line(report.Bold.In("Left out"))
	}
	for _, f := range e.Notes {
		page.Paragraph(2, 6, report.Cyan.In(f.Object), report.Plain.In(f.Message))
		page.Paragraph(4, 9, report.Faint.In("add:"), report.Plain.In(f.Remedy))
	}
	if e.Diff != "" {
		page.Gap()
		writeDiff(page, e.Diff)
	}
	for _, f := range risks {
		page.Gap()
		page.Finding(f)
	}
	page.Gap()
	summary := spelling.Count(len(e.Findings)-len(risks), "change") + " to " + spelling.Count(len(objects), "object")
	switch {
	case refused:
		page.Line(report.Red.In("Refused, so nothing would be applied."))
	case len(objects) == 0:
		page.Line(report.Plain.In("No changes."))
	default:
		page.Line(report.Plain.In(summary + "."))
	}
}

// writeChanges gives a run of like changes one reason and one remedy.
func writeChanges(page *report.Page, changes []finding.Finding, reasons map[string]string) {
	for i, f := range changes {
		page.Paragraph(2, 6, report.Cyan.In(report.FieldLabel(f)), report.Plain.In(f.Message))
		if i+1 == len(changes) || changes[i+1].ID != f.ID || changes[i+1].Remedy != f.Remedy {
			page.Paragraph(4, 9, report.Faint.In("why:"), report.Faint.In(reasons[f.ID]))
			page.Paragraph(4, 9, report.Faint.In("off:"), report.Plain.In(f.Remedy))
		}
	}
}

var diffStyles = map[byte]report.Style{'+': report.Green, '-': report.Red, '@': report.Cyan}

func writeDiff(page *report.Page, diff string) {
	for line := range strings.Lines(diff) {
		style := diffStyles[line[0]]
		if strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") {
			style = report.Bold
		}
		page.Line(style.In(strings.TrimRight(line, "\r\n")))
	}
}

func (e Explanation) WriteJSON(page *report.Page) error { return page.JSON(e) }

// WriteAnnotations writes the findings, with each change as a notice.
func (e Explanation) WriteAnnotations(page *report.Page) { page.Annotations(e.Findings) }
