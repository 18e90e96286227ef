package yamldoc

import "slices"

// Assign gives the node a new value, taken as From takes it. The parts that
// already have that value keep their spelling, order and comments. It reports
// whether anything changed.
func (n *Node) Assign(value any) bool {
	want := asNode(value)
	if n.Equal(want) {
		return false
	}
	switch {
	case n.typ == Map && want.Type() == Map:
		n.assignFields(want)
	case n.typ == List && want.Type() == List:
		n.assignItems(want.children)
	default:
		want = want.Clone()
		n.typ, n.children = want.typ, want.children
		own := n.ownContent()
		own.text, own.bodyOffset = want.Text(), 0
	}
	n.edited = true
	return true
}

func (n *Node) assignFields(want *Node) {
	// A lookup table keeps a ConfigMap with thousands of keys linear.
	missing := make(map[string]*Node, want.Len())
	for _, field := range want.children {
		missing[field.Key()] = field
	}
	n.DeleteFunc(func(field *Node) bool { return missing[field.Key()] == nil })
	for _, field := range n.children {
		field.Assign(missing[field.Key()])
		delete(missing, field.Key())
	}
	for _, field := range want.children {
		if missing[field.Key()] != nil {
			n.insert(len(n.children), field.Key(), field)
		}
	}
}

// assignItems keeps the items that both lists end with, so that an insertion
// or a removal does not rewrite everything after it.
func (n *Node) assignItems(want []*Node) {
	have := n.children
	shared := 0
	for shared < min(len(have), len(want)) && have[len(have)-1-shared].Equal(want[len(want)-1-shared]) {
		shared++
	}
	items := make([]*Node, 0, len(want))
	for i, item := range want[:len(want)-shared] {
		if i < len(have)-shared {
			have[i].Assign(item)
			items = append(items, have[i])
		} else {
			items = append(items, item.Clone())
		}
	}
	n.children = append(items, have[len(have)-shared:]...)
}

// Set gives a key a value, at the end if the key is new. A null node becomes a
// map. It reports whether anything changed.
func (n *Node) Set(key string, value any) bool { return n.SetBefore("", key, value) }

// SetBefore is Set that puts a new key before another, where that one exists.
func (n *Node) SetBefore(next, key string, value any) bool {
	if field := n.Get(key); field != nil {
		return field.Assign(value)
	}
	n.become(Map)
	at := n.index(next)
	if next == "" || at < 0 {
		at = len(n.children)
	}
	n.insert(at, key, value)
	return true
}

// With is Set for building a new map in one expression.
func (n *Node) With(key string, value any) *Node {
	n.Set(key, value)
	return n
}

// Ensure returns the node at a path of keys, adding those that are absent.
// A new node is null until something is set in it or appended to it.
func (n *Node) Ensure(path ...string) *Node {
	for _, key := range path {
		if n.Get(key) == nil {
			n.Set(key, nil)
		}
		n = n.Get(key)
	}
	return n
}

// Append adds an item to a list, and returns it. A null node becomes a list.
func (n *Node) Append(value any) *Node {
	n.become(List)
	return n.insert(len(n.children), "", value)
}

func (n *Node) become(t Type) {
	if n.typ != t {
		n.Assign(&Node{typ: t})
	}
}

func (n *Node) insert(at int, key string, value any) *Node {
	child := From(value)
	child.setKey(key)
	n.children = slices.Insert(n.children, at, child)
	n.edited = true
	return child
}

// Delete removes keys from a map, and reports whether any was there.
func (n *Node) Delete(keys ...string) bool {
	return n.Type() == Map && n.DeleteFunc(func(field *Node) bool { return slices.Contains(keys, field.Key()) })
}

// DeleteFunc removes the entries of a map or list that match, and reports whether any did.
func (n *Node) DeleteFunc(match func(*Node) bool) bool {
	before := n.Len()
	if before == 0 {
		return false
	}
	n.children = slices.DeleteFunc(n.children, match)
	n.edited = n.edited || len(n.children) < before
	return len(n.children) < before
}

// Prune removes the key at the end of a path if it holds nothing, then each
// parent that this leaves empty.
func (n *Node) Prune(path ...string) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if last := n.Get(path...); last.Len() > 0 || last.Text() != "" {
			return
		}
		n.Get(path[:len(path)-1]...).Delete(path[len(path)-1])
	}
}

// Rename changes a key in place, and replaces any entry that has the new one.
func (n *Node) Rename(from, to string) {
	if field := n.Get(from); field != nil && from != to {
		n.Delete(to)
		field.setKey(to)
		field.renamed, n.edited = true, true
	}
}

// Clone returns a deep copy that belongs to no document.
func (n *Node) Clone() *Node {
	if n == nil {
		return &Node{}
	}
	clone := &Node{content: n.content, typ: n.typ}
	if old := n.read(); old.comments != nil || old.block != 0 {
		clone.content = &content{key: old.key, text: old.text}
	}
	if len(n.children) > 0 {
		clone.children = make([]*Node, len(n.children))
		for i, child := range n.children {
			clone.children[i] = child.Clone()
		}
	}
	return clone
}
