package flux

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// spellPostRenderers writes them as the items of a YAML list.
func spellPostRenderers(renderers []PostRenderer) string {
	var text strings.Builder
	for _, renderer := range renderers {
		text.WriteString("- kustomize:\n    patches:\n")
		for _, patch := range renderer.Kustomize.Patches {
			text.WriteString("      - ")
			if patch.Target != nil {
				target, _ := yamldoc.FromAny(patch.Target) // It holds only strings.
				fmt.Fprintf(&text, "target: %s\n        ", oneLine(target))
			}
			text.WriteString("patch: |\n")
			for line := range strings.Lines(patch.Patch) {
				text.WriteString("          " + line)
			}
		}
	}
	return text.String()
}

var (
	plainWord   = regexp.MustCompile(`^[A-Za-z/][\w./~-]*$`)
	specialWord = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// oneLine writes a value in YAML's flow style.
func oneLine(value *yamldoc.Node) string {
	var parts []string
	for _, item := range value.Items() {
		parts = append(parts, oneLine(item))
	}
	for _, field := range value.Fields() {
		parts = append(parts, word(field.Key())+": "+oneLine(field))
	}
	switch value.Type() {
	case yamldoc.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case yamldoc.Map:
		return "{" + strings.Join(parts, ", ") + "}"
	case yamldoc.String:
		return word(value.Text())
	case yamldoc.Null:
		return "null"
	}
	return value.Text()
}

func word(text string) string {
	if plainWord.MatchString(text) && !specialWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// variable matches what a Flux Kustomization with postBuild would substitute or unescape.
var variable = regexp.MustCompile(`\$+\{[^}"\s]*\}?|\$\$+`)

func variablesIn(text string) []string { return variable.FindAllString(text, -1) }

// escapeVariables hides from postBuild those that come from the chart, such as a script's ${HOME}. Those
// that the user wrote stay, so that whatever Flux does to them there, it does to them in the export.
func escapeVariables(patch string, given []string) string {
	return variable.ReplaceAllStringFunc(patch, func(text string) string {
		if slices.Contains(given, text) {
			return text
		}
		return strings.ReplaceAll(text, "$", `\x24`) // word has put it in double quotes.
	})
}
