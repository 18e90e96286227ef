package yamldoc

// Edit is a document that differs between input and output.
type Edit struct {
	// Root is its value as last edited.
	Root *Node
	// OldKind is the kind that it had in the input, if that is known.
	OldKind string
	// Before is nil for an added document, and After for a removed one.
	Before, After []byte
}

// Edits returns the documents that Pieces does not copy.
func (s *Stream) Edits() []Edit {
	var edits []Edit
	for _, doc := range s.Documents {
		for _, root := range doc.added {
			edits = append(edits, Edit{Root: root, After: render(root, nil)})
		}
		switch {
		case doc.removed:
			edits = append(edits, Edit{doc.root, doc.kind, doc.body, nil})
		case doc.edited():
			edits = append(edits, Edit{doc.root, doc.kind, doc.body, render(doc.root, doc.body)})
		}
	}
	return edits
}
