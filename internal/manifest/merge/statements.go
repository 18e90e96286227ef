package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Statement is what a patch does to one field. The order of two patches matters where their values differ.
type Statement struct {
	Path []string
	// Value is "" for a map or a list that the patch merges into.
	Value string
}

// Statements flattens a pod override that stands at a path.
func Statements(patch *yamldoc.Node, path ...string) []Statement {
	return statements(patch, kubeschema.PodTemplate, path)
}

func statements(patch *yamldoc.Node, typ kubeschema.Type, path []string) []Statement {
	below := func(step string) []string { return append(slices.Clip(path), step) }
	all := []Statement{{Path: path}}
	switch mergeKey, itemType := listType(kubeschema.PodTemplate, typ); {
	case !patch.Exists() || directive(patch) == directiveDelete:
		all[0].Value = directiveDelete
	case patch.Type() == yamldoc.Map && directive(patch) != directiveReplace && typ != tolerationType:
		for _, field := range patch.Fields() {
			fieldType, _ := typ.Field(field.Key())
			all = append(all, statements(field, fieldType, below(field.Key()))...)
			if field.Exists() && isAlternative(typ, field.Key()) {
				all = append(all, Statement{below("(alternatives)"), field.Key()})
			}
		}
	case patch.Type() == yamldoc.List && mergeKey != "" && !slices.ContainsFunc(patch.Items(), isReplaceMarker):
		for _, item := range patch.Items() {
			all = append(all, statements(item, itemType, below("["+itemName(item, mergeKey)+"]"))...)
		}
	default:
		all[0].Value = fmt.Sprint("=", patch.Value())
	}
	return all
}

func itemName(item *yamldoc.Node, mergeKey string) string {
	switch mergeKey {
	case setKey:
		return item.Text()
	case tolerationKey:
		return toleratedTaint(item)
	case "containerPort":
		second := secondKeys[mergeKey]
		return item.Get(mergeKey).Text() + "/" + cmp.Or(item.Get(second.key).Text(), second.fallback)
	}
	return item.Get(mergeKey).Text()
}
