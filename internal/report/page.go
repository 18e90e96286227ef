// Package report prints findings and tables: for a terminal, as JSON, or as GitHub annotations.
package report

import (
	"bytes"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Style is an ANSI graphic rendition.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is text in one style. Control characters in it never reach the page.
type Span struct {
	Style Style
	Text  string
}

func (s Style) In(text string) Span { return Span{s, text} }

// Page is text that is being laid out. It is written at once, when it is whole.
type Page struct {
	bytes.Buffer
	// Width is the column at which paragraphs wrap, or 0 for none.
	Width  int
	Colour bool
}

// mostColumns keeps sentences readable on a wide terminal.
const mostColumns = 120

// NewPage returns a page that suits out. Only a terminal gets a width or colour.
func NewPage(out io.Writer) *Page {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return &Page{}
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return &Page{Width: min(width, mostColumns), Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p *Page) Line(spans ...Span) {
	for _, span := range spans {
		p.write(span.Style, finding.Printable(span.Text))
	}
	p.WriteByte('\n')
}

// Paragraph writes the spans after an indent, with a space between them. Lines after the first start at hang.
// A word that is longer than a line stays whole, so that a setting can be copied.
func (p *Page) Paragraph(indent, hang int, spans ...Span) {
	p.WriteString(strings.Repeat(" ", indent))
	column, started := indent, false
	for _, span := range spans {
		var run []string // the words of the span that are on this line
		for word := range strings.FieldsSeq(finding.Printable(span.Text)) {
			width := utf8.RuneCountInString(word)
			switch {
			case !started:
			case p.Width > 0 && column+1+width > p.Width && column > hang:
				p.write(span.Style, strings.Join(run, " "))
				p.WriteString("\n" + strings.Repeat(" ", hang))
				run, column = run[:0], hang
			case len(run) == 0:
				p.WriteByte(' ')
				column++
			default:
				column++
			}
			run, column, started = append(run, word), column+width, true
		}
		p.write(span.Style, strings.Join(run, " "))
	}
	p.WriteByte('\n')
}

// Gap leaves one empty line, unless the page is empty.
func (p *Page) Gap() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

func (p *Page) write(style Style, text string) {
	if p.Colour && style != Plain && text != "" {
		text = "\x1b[" + string(style) + "m" + text + "\x1b[0m"
	}
	p.WriteString(text)
}
