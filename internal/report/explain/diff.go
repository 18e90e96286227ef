package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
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
			fmt.Fprintf(&text, "Secrets %s and %s differ\n", fileName("a", oldKind, name, edit.Before), fileName("b", kind, name, edit.After))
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

// holdsSecret goes by the text of a list, as a Secret that was removed from it is only there.
func holdsSecret(edit yamldoc.Edit) bool {
	return slices.Contains([]string{edit.OldKind, edit.Root.Get("kind").Text()}, "Secret") ||
		edit.Root.Get("items").Exists() && bytes.Contains(edit.Before, []byte("Secret"))
}
