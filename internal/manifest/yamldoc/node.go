// Package yamldoc reads, edits and writes a stream of manifests.
//
// It is the one package that knows YAML's quirks. A Node holds what Kubernetes
// would read: YAML 1.1 scalars, aliases expanded, the last of duplicate keys.
// Writing copies the source text of everything that was not edited.
package yamldoc

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Type is a node's JSON type.
type Type uint8

// The types of node.
const (
	Null Type = iota
	Bool
	Number
	String
	Map
	List
)

// String names the type as a message would: "a list".
func (t Type) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a map", "a list"}[t]
}

// Node is one value. Every method that only reads treats a nil Node as null.
type Node struct {
	content  *content
	children []*Node
	source   span
	line     int32
	typ      Type
	edited   bool // the value differs from the source
	respell  bool // the source has an anchor, alias or duplicate key, so it cannot be copied beside an edit
	renamed  bool
}

// span places an entry of a block collection in its document: from its key or
// dash to the line of the next entry. The zero span means "not copyable".
type span struct{ start, end int32 }

func (s span) known() bool { return s.end > 0 }

// bodyStart is where the first child starts, or 0 unless the children have spans and the text before them can be copied.
func (n *Node) bodyStart() int32 {
	if offset := n.read().bodyOffset; offset > 0 && n.source.known() {
		return n.source.start + offset
	}
	return 0
}

func (n *Node) Type() Type {
	if n == nil {
		return Null
	}
	return n.typ
}

// Exists reports whether the node holds anything but null.
func (n *Node) Exists() bool { return n.Type() != Null }

// Key returns the node's key in its parent map.
func (n *Node) Key() string { return n.read().key }

// Line returns the node's line in the stream, or 0 for a new node.
func (n *Node) Line() int {
	if n == nil {
		return 0
	}
	return int(n.line)
}

// Get follows map keys, and returns nil where one is absent.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.children[i]
	}
	return n
}

// At is Get for a path in which "[2]" picks an item of a list.
func (n *Node) At(path []string) *Node {
	for _, step := range path {
		if i, err := strconv.Atoi(strings.Trim(step, "[]")); err == nil && i >= 0 && i < len(n.Items()) {
			n = n.children[i]
		} else {
			n = n.Get(step)
		}
	}
	return n
}

// Named returns the item of a list that has that name, as containers and volumes do, or nil.
func (n *Node) Named(name string) *Node {
	for _, item := range n.Items() {
		if item.Get("name").Text() == name {
			return item
		}
	}
	return nil
}

// JoinPath writes a path as messages show it: spec.containers[0].name.
func JoinPath(path ...string) string {
	return strings.ReplaceAll(strings.Join(path, "."), ".[", "[")
}

func (n *Node) index(key string) int {
	return slices.IndexFunc(n.Fields(), func(field *Node) bool { return field.Key() == key })
}

// Fields returns a map's entries in order, and nil for any other node.
func (n *Node) Fields() []*Node { return n.childrenOf(Map) }

// Items returns a list's entries in order, and nil for any other node.
func (n *Node) Items() []*Node { return n.childrenOf(List) }

func (n *Node) childrenOf(t Type) []*Node {
	if n.Type() != t {
		return nil
	}
	return n.children
}

func (n *Node) Len() int {
	if n == nil {
		return 0
	}
	return len(n.children)
}

// Text returns a scalar's text, and "" for null and collections.
func (n *Node) Text() string { return n.read().text }

func (n *Node) IsTrue() bool { return n.Type() == Bool && n.Text() == "true" }

func (n *Node) Int() (int, bool) {
	if n.Type() != Number {
		return 0, false
	}
	value, whole := n.number().(int64)
	return int(value), whole
}

// number returns an int64 or a uint64 where the value is whole, else a float64.
func (n *Node) number() any {
	digits := strings.ReplaceAll(n.Text(), "_", "")
	if value, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return value
	}
	if value, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return value
	}
	value, _ := strconv.ParseFloat(digits, 64)
	if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
		return int64(value)
	}
	return value
}

func (n *Node) Strings() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

func (n *Node) StringMap() map[string]string {
	texts := make(map[string]string, n.Len())
	for _, field := range n.Fields() {
		texts[field.Key()] = field.Text()
	}
	return texts
}

// Walk yields the node and everything below it.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	return yield(n) && !slices.ContainsFunc(n.children, func(child *Node) bool { return !child.walk(yield) })
}

// Equal reports whether two nodes mean the same, whatever their key order and spelling.
func (n *Node) Equal(other *Node) bool {
	if n.Type() != other.Type() || n.Len() != other.Len() {
		return false
	}
	switch n.Type() {
	case Map:
		for i, field := range n.children {
			twin := other.children[i]
			if twin.Key() != field.Key() {
				twin = other.Get(field.Key())
			}
			if twin == nil || !field.Equal(twin) {
				return false
			}
		}
		return true
	case List:
		return slices.EqualFunc(n.children, other.children, (*Node).Equal)
	case Number:
		return n.Text() == other.Text() || n.number() == other.number()
	default:
		return n.Text() == other.Text()
	}
}
