package yamldoc

import "hash/maphash"

// content is the text of a node. It never changes, so nodes share it: manifests repeat most of their lines.
type content struct {
	key      string // in the parent map
	text     string
	comments *comments
	block    byte // '|' or '>' for a block scalar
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

func (n *Node) setContent(key, text string) {
	if old := n.read(); old.key != key || old.text != text {
		n.content = &content{key, text, old.comments, old.block}
	}
}

func newScalar(typ Type, text string) *Node { return &Node{typ: typ, content: &content{text: text}} }

// contentCache remembers recent contents by their hash.
type contentCache [1024]*content

var contentSeed = maphash.MakeSeed()

func (c *contentCache) share(want content) *content {
	slot := &c[maphash.Comparable(contentSeed, want)%uint64(len(c))]
	if *slot == nil || **slot != want {
		*slot = new(want)
	}
	return *slot
}
