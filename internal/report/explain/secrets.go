package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// secretsDiffer stands in for the diff of a Secret.
func secretsDiffer(oldKind, kind, name string, before, after []byte) string {
	return fmt.Sprintf("Secrets %s and %s differ\n", fileName("a", oldKind, name, before), fileName("b", kind, name, after))
}

// holdsSecret reports whether either side is a Secret, or has one inside it, as a list or a custom resource can.
func holdsSecret(edit yamldoc.Edit) bool {
	before, _ := yamldoc.Parse(string(edit.Before)) // It was parsed before it was edited.
	for _, side := range []*yamldoc.Node{before, edit.Root} {
		for node := range side.Walk() {
			isReference := !node.Get("metadata").Exists() && !node.Get("data").Exists() && !node.Get("stringData").Exists()
			if kind := node.Get("kind").Text(); kind == "Secret" && !isReference || kind == "SecretList" {
				return true
			}
		}
	}
	return false
}

// maskSecrets shows only which keys of a Secret change, in a custom resource that holds one too. Either may be nil.
func maskSecrets(old, current *yamldoc.Node) {
	// Templates and policies hold whole objects, often in lists that cannot be paired.
	for _, side := range []*yamldoc.Node{old, current} {
		for node := range side.Walk() {
			if node != side && node.Get("kind").Text() == "Secret" {
				maskSecret(node, nil)
			}
		}
	}
	if strings.HasSuffix(cmp.Or(current, old).Get("kind").Text(), "Secret") {
		maskSecret(old, current)
	}
}

func maskSecret(old, current *yamldoc.Node) {
	hidden := map[string]bool{"data": true, "stringData": true}
	// A Secret's other fields are data that is misspelt or wrongly indented. A reference to one has no metadata.
	if either := cmp.Or(current, old); either.Get("kind").Text() == "Secret" && either.Get("metadata").Exists() {
		for _, field := range slices.Concat(old.Fields(), current.Fields()) {
			hidden[field.Key()] = !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field.Key())
		}
	}
	for key, hide := range hidden {
		if hide {
			maskValues(old.Get(key), current.Get(key))
		}
	}
	maskValues(old.Get("metadata", "annotations"), current.Get("metadata", "annotations"))
}

func maskValues(old, current *yamldoc.Node) {
	for _, side := range []*yamldoc.Node{old, current} {
		if side.Exists() && side.Type() != yamldoc.Map { // The API server will reject it, but it is still a secret.
			defer side.Assign("(hidden)")
		}
	}
	changed := func(field *yamldoc.Node) bool {
		return old.Get(field.Key()).Exists() && !old.Get(field.Key()).Equal(field)
	}
	for _, field := range current.Fields() {
		field.Assign(map[bool]string{true: "(hidden, and changed)", false: "(hidden)"}[changed(field)])
	}
	for _, field := range old.Fields() {
		field.Assign("(hidden)")
	}
}
