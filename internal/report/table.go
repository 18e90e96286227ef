package report

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const gutter = 2

// A Cell has a span for each of its lines.
type Cell []Span

// Table writes rows under headings. Where the page is too narrow, the first cell of each row has a line of its own.
func (p *Page) Table(headings []string, rows [][]Cell) {
	table := [][]Cell{nil}
	for _, heading := range headings {
		table[0] = append(table[0], Cell{Faint.In(heading)})
	}
	table = append(table, rows...)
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
		if p.Width > 0 && total > p.Width {
			if i > 0 {
				p.Line(cells[0]...)
			}
			cells[0], widths[0] = nil, 0
		}
		p.writeRow(cells, widths)
	}
}

func (p *Page) writeRow(cells []Cell, widths []int) {
	height := len(slices.MaxFunc(cells, func(a, b Cell) int { return len(a) - len(b) }))
	for line := range height {
		var spans []Span
		padding := 0
		for column, cell := range cells {
			if line < len(cell) {
				spans = append(spans, Plain.In(strings.Repeat(" ", padding)), cell[line])
				padding = -utf8.RuneCountInString(cell[line].Text)
			}
			padding += widths[column] + gutter
		}
		p.Line(spans...)
	}
}
