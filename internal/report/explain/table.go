package explain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/helm-reshape/helm-reshape/internal/report"
)

var headings = []string{"WORKLOAD", "KIND", "REPLICAS", "BUDGET", "PLACEMENT", "SERVICES", "RESTART"}

const gutter = 2

// A cell has a span for each of its lines.
type cell []report.Span

// writeTable puts what a value becomes below what it was. Where the page is
// too narrow, each name has a line of its own.
func writeTable(page *report.Page, rows []Row) {
	table := [][]cell{nil}
	for _, heading := range headings {
		table[0] = append(table[0], cell{report.Faint.In(heading)})
	}
	for _, row := range rows {
		table = append(table, row.cells())
	}
	widths, total := make([]int, len(headings)), -gutter
	for column := range widths {
		for _, cells := range table {
			for _, line := range cells[column] {
				widths[column] = max(widths[column], utf8.RuneCountInString(line.Text))
			}
		}
		total += widths[column] + gutter
	}
	for i, cells := range table {
		if total > page.Width {
			if i > 0 {
				page.Line(cells[0]...)
			}
			cells[0], widths[0] = nil, 0
		}
		writeRow(page, cells, widths)
	}
}

func writeRow(page *report.Page, cells []cell, widths []int) {
	height := len(slices.MaxFunc(cells, func(a, b cell) int { return len(a) - len(b) }))
	for line := range height {
		var spans []report.Span
		padding := 0
		for column, cell := range cells {
			if line < len(cell) {
				spans = append(spans, report.Plain.In(strings.Repeat(" ", padding)), cell[line])
				padding = -utf8.RuneCountInString(cell[line].Text)
			}
			padding += widths[column] + gutter
		}
		page.Line(spans...)
	}
}

func (row Row) cells() []cell {
	before, after := cmp.Or(row.Before, row.After), cmp.Or(row.After, row.Before)
	restart := report.Yellow
	if row.Restart == "no" {
		restart = report.Plain
	}
	return []cell{
		{report.Bold.In(row.Name)},
		change([]string{before.Kind}, []string{after.Kind}),
		change([]string{before.Replicas}, []string{after.Replicas}),
		change(before.PDB, after.PDB),
		change(before.Placement, after.Placement),
		change(before.Services, after.Services),
		{restart.In(row.Restart)},
	}
}

func change(before, after []string) (c cell) {
	before, after = tally(before), tally(after)
	for _, line := range before {
		c = append(c, report.Plain.In(line))
	}
	if slices.Equal(before, after) {
		return c
	}
	prefix := "→ "
	for _, line := range after {
		c, prefix = append(c, report.Cyan.In(prefix+line)), "  "
	}
	return c
}

// tally gives the lines for phrases: each once with its count, and broken at its commas.
func tally(phrases []string) (lines []string) {
	if len(phrases) == 0 {
		return []string{"none"}
	}
	counts := map[string]int{}
	for _, phrase := range phrases {
		counts[phrase]++
	}
	for _, phrase := range phrases {
		count := counts[phrase]
		counts[phrase] = 0
		if count > 1 {
			phrase = strconv.Itoa(count) + "× " + phrase
		}
		if count > 0 {
			lines = append(lines, strings.Split(strings.ReplaceAll(phrase, ", ", ",\n"), "\n")...)
		}
	}
	return lines
}
