package flux

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// jsonPatch collects the operations on one object. It is JSON 6902, since kustomize's strategic merge reorders lists.
type jsonPatch struct {
	// tests come first, and read the object as the chart renders it.
	tests, edits []string
	secrets      secrets
	// leaks are the paths at which an edit spells out a secret.
	leaks []string
}

// place is where a value is in the chart's object, and in the copy that is being edited.
type place struct{ rendered, edited string }

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

func (at place) key(key string) place {
	step := "/" + escapePointer.Replace(key)
	return place{at.rendered + step, at.edited + step}
}

func (at place) item(rendered, edited int) place {
	return place{fmt.Sprint(at.rendered, "/", rendered), fmt.Sprint(at.edited, "/", edited)}
}

// isOwnKey reports whether a path ends in one of helm-reshape's labels or annotations.
func isOwnKey(path string) bool { return strings.Contains(path, "/helm-reshape~1") }

func (p *jsonPatch) text() string { return strings.Join(p.tests, "") + strings.Join(p.edits, "") }

// test makes the patch fail unless the chart still renders that value. Null stands for absence too.
func (p *jsonPatch) test(path string, value *yamldoc.Node) {
	if op := fmt.Sprintf("- {op: test, path: %s, value: %s}\n", word(path), oneLine(value)); !slices.Contains(p.tests, op) {
		p.tests = append(p.tests, op)
	}
}

// testEdited spares an object's labels, some of which change with the chart's version.
func (p *jsonPatch) testEdited(at place, value *yamldoc.Node) {
	isLabel := strings.HasPrefix(at.rendered, "/metadata/labels/") || at.rendered == "/metadata/labels" && value.Exists()
	if !isLabel && !isOwnKey(at.rendered) && !p.secrets.shownBy(at.rendered, value, shortestUntested) {
		p.test(at.rendered, value)
	}
}

// set is an add or a replace.
func (p *jsonPatch) set(op string, at place, value *yamldoc.Node) {
	if p.secrets.shownBy(at.edited, value, shortestRefused) {
		p.leaks = append(p.leaks, at.rendered)
	}
	p.edits = append(p.edits, fmt.Sprintf("- {op: %s, path: %s, value: %s}\n", op, word(at.edited), oneLine(value)))
}

// transfer is a copy or a move.
func (p *jsonPatch) transfer(op, from, to string) {
	p.edits = append(p.edits, fmt.Sprintf("- {op: %s, from: %s, path: %s}\n", op, word(from), word(to)))
}

func (p *jsonPatch) remove(at place) {
	p.edits = append(p.edits, fmt.Sprintf("- {op: remove, path: %s}\n", word(at.edited)))
}

// diff turns one value into another. Either may be nil, for a key that is absent.
func (p *jsonPatch) diff(at place, from, to *yamldoc.Node) {
	switch {
	case (from == nil) == (to == nil) && from.Equal(to):
	case from.Type() == yamldoc.Map && to.Type() == yamldoc.Map:
		for _, key := range keysOf(from, to) {
			p.diff(at.key(key), from.Get(key), to.Get(key))
		}
	case isNamedList(from) && isNamedList(to):
		p.diffNamed(at, from.Items(), to.Items())
	case from.Type() == yamldoc.List && len(to.Items()) > from.Len() && slices.EqualFunc(from.Items(), to.Items()[:from.Len()], (*yamldoc.Node).Equal):
		p.testEdited(at, from)
		for _, item := range to.Items()[from.Len():] {
			p.set("add", at.key("-"), item)
		}
	case to == nil:
		p.testEdited(at, from)
		p.remove(at)
	case from == nil:
		p.testEdited(at, nil)
		p.set("add", at, to)
	default:
		p.testEdited(at, from)
		p.set("replace", at, to)
	}
}

// diffNamed edits a list such as containers or env item by item, so that it depends on no other item's content.
func (p *jsonPatch) diffNamed(at place, from, to []*yamldoc.Node) {
	current := slices.Clone(from)
	testName := func(item *yamldoc.Node) {
		p.test(at.item(slices.Index(from, item), 0).key("name").rendered, item.Get("name"))
	}
	hasName := func(like *yamldoc.Node) func(*yamldoc.Node) bool {
		return func(item *yamldoc.Node) bool { return item.Get("name").Equal(like.Get("name")) }
	}
	removeAt := func(i int) {
		testName(current[i])
		p.remove(at.item(i, i))
		current = slices.Delete(current, i, i+1)
	}
	for i, item := range slices.Backward(from) {
		isRepeat := slices.IndexFunc(from, hasName(item)) < i
		if !slices.ContainsFunc(to, hasName(item)) || isRepeat && !slices.ContainsFunc(to, item.Equal) {
			removeAt(i)
		}
	}
	for i, wanted := range to {
		offset := slices.IndexFunc(current[i:], hasName(wanted))
		if offset < 0 {
			position := at.item(i, i)
			if i == len(current) {
				position = at.key("-")
			}
			p.set("add", position, wanted)
			current = slices.Insert(current, i, wanted)
			continue
		}
		item := current[i+offset]
		if offset > 0 {
			p.transfer("move", at.item(0, i+offset).edited, at.item(0, i).edited)
			current = slices.Insert(slices.Delete(current, i+offset, i+offset+1), i, item)
		}
		if offset > 0 || !item.Equal(wanted) {
			testName(item)
			p.diff(at.item(slices.Index(from, item), i), item, wanted)
		}
	}
	for len(current) > len(to) { // of a name that the list had twice
		removeAt(len(current) - 1)
	}
}

func isNamedList(list *yamldoc.Node) bool {
	return len(list.Items()) > 0 && !slices.ContainsFunc(list.Items(), func(item *yamldoc.Node) bool { return item.Get("name").Text() == "" })
}

// keysOf returns the keys of some maps, sorted.
func keysOf(maps ...*yamldoc.Node) (keys []string) {
	for _, m := range maps {
		for _, field := range m.Fields() {
			keys = append(keys, field.Key())
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
