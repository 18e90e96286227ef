package merge

import (
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// reach is the tree of keys that JSON 6902 operations name. Only that part of
// an object makes the round trip through JSON, which is most of a patch's cost.
type reach struct {
	key   string
	whole bool
	below []*reach
}

func reachOf(operations *yamldoc.Node) *reach {
	root := &reach{}
	root.add("/apiVersion")
	root.add("/kind")
	for _, operation := range operations.Items() {
		root.add(operation.Get("path").Text())
		if from := operation.Get("from"); from.Exists() {
			root.add(from.Text())
		}
	}
	return root
}

func (r *reach) add(pointer string) {
	for _, token := range strings.Split(pointer, "/")[1:] {
		r = r.child(strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~"))
	}
	r.whole = true
}

func (r *reach) child(key string) *reach {
	for _, child := range r.below {
		if child.key == key {
			return child
		}
	}
	r.below = append(r.below, &reach{key: key})
	return r.below[len(r.below)-1]
}

// takesWhole is true of a list, since operations shift its positions.
func (r *reach) takesWhole(node *yamldoc.Node) bool { return r.whole || node.Type() != yamldoc.Map }

// cut returns the part of a node that is in reach.
func (r *reach) cut(node *yamldoc.Node) *yamldoc.Node {
	if r.takesWhole(node) {
		return node
	}
	part := yamldoc.NewMap()
	for _, child := range r.below {
		if field := node.Get(child.key); field != nil {
			part.Set(child.key, child.cut(field))
		}
	}
	return part
}

// paste puts a patched cut back, and reports whether that changed the node.
func (r *reach) paste(node, part *yamldoc.Node) (changed bool) {
	if r.takesWhole(node) {
		return node.Assign(part)
	}
	for _, child := range r.below {
		switch field, patched := node.Get(child.key), part.Get(child.key); {
		case patched == nil:
			changed = node.Delete(child.key) || changed
		case field == nil:
			changed = node.Set(child.key, patched) || changed
		default:
			changed = child.paste(field, patched) || changed
		}
	}
	return changed
}
