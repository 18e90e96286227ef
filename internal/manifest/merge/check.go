// Package merge applies patches to YAML nodes, and keeps their order: Kubernetes'
// strategic merge, and JSON 6902.
package merge

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// Fault is a mistake in a patch.
type Fault struct {
	Path            []string
	Problem, Remedy string
}

// The directives of a strategic merge.
const (
	directiveKey     = "$patch"
	retainKeysKey    = "$retainKeys"
	directiveDelete  = "delete"
	directiveReplace = "replace"
)

func directive(patch *yamldoc.Node) string { return patch.Get(directiveKey).Text() }

// trail is a walk through a patch that gathers its faults.
type trail struct {
	root   kubeschema.Type
	path   []string
	faults []Fault
}

func (t *trail) fail(problem, remedy string) {
	t.faults = append(t.faults, Fault{slices.Clone(t.path), problem, remedy})
}

func (t *trail) enter(step string) { t.path = append(t.path, step) }
func (t *trail) enterItem(i int)   { t.enter(fmt.Sprintf("[%d]", i)) }
func (t *trail) leave()            { t.path = t.path[:len(t.path)-1] }

// Check lists the unknown fields and wrong types in a strategic merge patch.
func Check(patch *yamldoc.Node, typ kubeschema.Type) []Fault {
	t := trail{root: typ}
	t.check(patch, typ)
	return t.faults
}

var quantityPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$`)
})

func (t *trail) check(patch *yamldoc.Node, typ kubeschema.Type) {
	if !patch.Exists() || patch.Len() == 1 && directive(patch) == directiveDelete {
		return
	}
	have := patch.Type()
	_, whole := patch.Int()
	_, _, isList := typ.List()
	wrong := func(remedy string) { t.fail("cannot be "+have.String(), remedy) }
	switch {
	case have == yamldoc.Map && (typ == kubeschema.Any || typ.IsMap()):
		t.checkFields(patch, typ)
	case have == yamldoc.List && (typ == kubeschema.Any || isList):
		t.checkItems(patch, typ)
	case typ.IsMap():
		wrong("write a map")
	case isList:
		wrong("write a list")
	case typ == kubeschema.String && have == yamldoc.Map:
		wrong(`write a string; with --set, write each dot of a key as \.`)
	case typ == kubeschema.String && have != yamldoc.String:
		wrong("write a string: quote it, or use --set-string")
	case typ == kubeschema.Boolean && have != yamldoc.Bool:
		wrong("write true or false, without quotes")
	case typ == kubeschema.Integer && !whole:
		wrong("write a whole number, without quotes")
	case typ == kubeschema.IntOrString && !whole && have != yamldoc.String:
		wrong("write a whole number or a string")
	case typ == kubeschema.Quantity && have != yamldoc.Number && !quantityPattern().MatchString(patch.Text()):
		t.fail("is not a quantity", "write one such as 250m, 2 or 512Mi")
	}
}

func (t *trail) checkFields(patch *yamldoc.Node, typ kubeschema.Type) {
	directives := []string{directiveDelete, directiveReplace, "merge"}
	for _, field := range patch.Fields() {
		t.enter(field.Key())
		switch fieldType, known := typ.Field(field.Key()); {
		case field.Key() == directiveKey:
			if !slices.Contains(directives, field.Text()) {
				t.fail("is not a directive", spelling.Suggest(field.Text(), directives))
			}
		case field.Key() == retainKeysKey:
			t.check(field, "[]"+kubeschema.String)
		case known:
			t.check(field, fieldType)
		default:
			t.fail("is not a field that Kubernetes knows", suggestField(field.Key(), typ))
		}
		t.leave()
	}
}

// suggestField first looks one level down, since the commonest slip is to leave out spec or containers.
func suggestField(key string, typ kubeschema.Type) string {
	keys := slices.Sorted(maps.Keys(typ.Fields()))
	for _, parent := range keys {
		below, place := typ.Fields()[parent], parent
		if _, items, isList := below.List(); isList {
			below, place = items, "an entry of "+parent
		}
		if _, has := below.Fields()[key]; has {
			return "move it under " + place
		}
	}
	return spelling.Suggest(key, keys)
}

func (t *trail) checkItems(patch *yamldoc.Node, typ kubeschema.Type) {
	mergeKey, itemType := listType(t.root, typ)
	for i, item := range patch.Items() {
		t.enterItem(i)
		switch {
		case isReplaceMarker(item):
		case !item.Exists() && typ != kubeschema.Any:
			t.fail("is empty", "entries merge by their keys, not by position, so number them from [0]")
		case mergeKey != "" && mergeKey != setKey && mergeKey != tolerationKey && item.Type() == yamldoc.Map && !item.Get(mergeKey).Exists():
			t.fail("lacks "+mergeKey, "add it, since this list merges by "+mergeKey)
		case mergeKey == "" && directive(item) == directiveDelete:
			t.fail("cannot be deleted alone, as a patch replaces this list whole", "list the entries to keep")
		default:
			t.check(item, itemType)
		}
		t.leave()
	}
}

// isReplaceMarker reports whether a list's item says to replace the list.
func isReplaceMarker(item *yamldoc.Node) bool {
	return item.Len() == 1 && directive(item) == directiveReplace
}
