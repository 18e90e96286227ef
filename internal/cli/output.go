package cli

import (
	"io"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/report"
)

// Printable is a report in each format.
type Printable interface {
	WriteText(*report.Page)
	WriteJSON(*report.Page) error
	WriteAnnotations(*report.Page)
}

// AddOutputFlag adds -o, and returns what writes a report in the format that it asks for.
func AddOutputFlag(flags *pflag.FlagSet) func(io.Writer, Printable) error {
	format := addChoice(flags, "output", "o", "print text, json, or annotations for github", "text", "json", "github")
	return func(out io.Writer, result Printable) error {
		page := report.NewPage(out)
		switch format.value {
		case "json":
			if err := result.WriteJSON(page); err != nil {
				return err
			}
		case "github":
			result.WriteAnnotations(page)
		default:
			result.WriteText(page)
		}
		_, err := page.WriteTo(out)
		return err
	}
}
