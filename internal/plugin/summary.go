package plugin

import (
	"fmt"
	"io"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// summarize says in a few lines what the rules changed, left out and put off.
func summarize(out io.Writer, findings finding.List) {
	var statements []string
	objects := map[string][]string{}
	for _, f := range slices.Concat(findings.Of(finding.Change), findings.Of(finding.Note)) {
		statement := f.ID
		if f.Severity == finding.Note {
			statement = f.Message
		}
		if objects[statement] == nil {
			statements = append(statements, statement)
		}
		objects[statement] = append(objects[statement], f.Object)
	}
	delete(objects, finding.FieldConverted.ID) // which says no more than converted
	if len(objects) == 0 {
		return
	}
	fmt.Fprintln(out, "helm-reshape (`helm reshape explain` says more):")
	for _, statement := range statements {
		if names := objects[statement]; names != nil {
			fmt.Fprintln(out, finding.Printable("  "+spelling.List(names)+": "+statement))
		}
	}
}
