package yamldoc

import "hash/maphash"

// content is the part of a node that does not depend on its line. It never changes, so nodes share it: manifests repeat most of their lines.
type content struct {
	key      string // in the parent map
	text     string
	comments *comments
	// column and bodyOffset lay out a node that has a span: see bodyStart.
	column, bodyOffset int32
	block              byte // '|' or '>' for a block scalar
}

type comments struct{ above, beside string }

var noContent content

// read returns the node's content, which the caller must not change.
func (n *Node) read() *content {
	if n == nil || n.content == nil {
		return &noContent
	}
	return n.content
}

// ownContent gives the node a copy that the caller may change.
func (n *Node) ownContent() *content {
	n.content = new(*n.read())
	return n.content
}

func (n *Node) setKey(key string) {
	if n.Key() != key {
		n.ownContent().key = key
	}
}

func newScalar(typ Type, text string) *Node { return &Node{typ: typ, content: &content{text: text}} }

// contentCache remembers recent contents by their hash.
type contentCache [1024]*content

var contentSeed = maphash.MakeSeed()

func (c *contentCache) share(want content) *content {
	slot := &c[(maphash.String(contentSeed, want.key)+uint64(want.column)+3*maphash.String(contentSeed, want.text))%uint64(len(c))]
	if *slot == nil || **slot != want {
		*slot = new(want)
	}
	return *slot
}
