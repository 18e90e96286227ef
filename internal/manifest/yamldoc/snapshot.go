package yamldoc

// Snapshot returns a copy to read from, which later edits to the stream do not reach. It costs far less than parsing again.
func (s *Stream) Snapshot() *Stream {
	snapshot := &Stream{Documents: make([]*Document, len(s.Documents))}
	for i, doc := range s.Documents {
		twin := *doc
		if doc.root != nil {
			twin.root = new(*doc.root)
			twin.root.detachChildren()
		}
		snapshot.Documents[i] = &twin
	}
	return snapshot
}

func (n *Node) detachChildren() {
	shared := n.children
	if len(shared) == 0 {
		n.children = nil
		return
	}
	nodes := make([]Node, len(shared))
	n.children = make([]*Node, len(shared))
	for i, child := range shared {
		nodes[i], n.children[i] = *child, &nodes[i]
		nodes[i].detachChildren()
	}
}
