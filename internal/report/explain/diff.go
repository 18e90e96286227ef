package explain

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// Diff returns a unified diff of each document that changed, as if it were a file named Kind/name.
func Diff(r *release.Release) string {
	var text strings.Builder
	for _, edit := range r.Edits() {
		kind, name := edit.Root.Get("kind").Text(), edit.Root.Get("metadata", "name").Text()
		if edit.Root.Get("apiVersion").Text() == release.CarrierAPIVersion {
			continue // it holds settings, and is no object
		}
		if oldKind := cmp.Or(edit.OldKind, kind); holdsSecret(edit) {
			text.WriteString(secretsDiffer(oldKind, kind, name, edit.Before, edit.After))
		} else {
			text.Write(unified(oldKind, kind, name, edit.Before, edit.After))
		}
	}
	return text.String()
}

func unified(oldKind, kind, name string, before, after []byte) []byte {
	// The first line repeats the names.
	_, hunks, _ := bytes.Cut(diff.Diff(fileName("a", oldKind, name, before), before, fileName("b", kind, name, after), after), []byte("\n"))
	return hunks
}

func fileName(side, kind, name string, content []byte) string {
	if content == nil {
		return "/dev/null"
	}
	return finding.Printable(strings.TrimSuffix(side+"/"+kind+"/"+name, "/"))
}
