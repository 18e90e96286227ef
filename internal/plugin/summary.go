package plugin

import (
	"fmt"
	"io"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// summarize says in a few lines what the rules changed, left out and put off. It skips the changes to objects that already ran as they do now.
func summarize(out io.Writer, result rules.Result) {
	var statements []string
	objects, isChange, same := map[string][]string{}, map[string]bool{}, unchangedObjects(result)
	for _, f := range slices.Concat(result.Findings.Of(finding.Change), result.Findings.Of(finding.Note)) {
		statement := f.Message
		if f.Severity == finding.Change {
			statement, isChange[f.ID] = f.ID, true
		}
		// field-converted says no more than converted.
		if f.Severity == finding.Change && same[f.Object] || f.ID == finding.FieldConverted.ID {
			continue
		}
		if objects[statement] == nil {
			statements = append(statements, statement)
		}
		objects[statement] = append(objects[statement], f.Object)
	}
	if len(statements) > 0 {
		fmt.Fprintln(out, "helm-reshape (`helm reshape explain` says more):")
	}
	for _, statement := range statements {
		names := spelling.List(objects[statement])
		line := names + " " + statement
		if isChange[statement] {
			line = statement + ": " + names
		} else if len(slices.Compact(objects[statement])) > 1 {
			line = "each of " + line
		}
		fmt.Fprintln(out, finding.Printable("  "+line))
	}
}

func unchangedObjects(result rules.Result) map[string]bool {
	same := map[string]bool{}
	if len(result.Cluster.Stored) == 0 {
		return same
	}
	stored := release.ByName(result.Cluster.Stored[0].Parsed())
	for _, f := range result.Findings {
		same[f.Object] = true // One that is removed is in neither.
	}
	for _, o := range result.Cluster.Stored[0].Parsed() {
		same[o.String()] = false
	}
	for _, o := range result.Release.Parsed() {
		same[o.String()] = o.Hook != "" || slices.ContainsFunc(stored.All(o.Name(), o.Namespace()), func(old *release.Object) bool { return old.Node.Equal(o.Detached().Node) })
	}
	return same
}
