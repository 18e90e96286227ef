package yamldoc

import (
	"bytes"
	"slices"
	"strings"
)

// writer spells an edited document. It copies each entry that did not change
// from the source, and writes the others in block style around them.
type writer struct {
	out     []byte
	source  []byte
	copied  int32 // the source before this offset is dealt with
	newline string
}

// YAML returns the node as a document of its own.
func (n *Node) YAML() string {
	return string(render(n.Clone(), nil))
}

func render(root *Node, source []byte) []byte {
	w := writer{out: make([]byte, 0, len(source)+512), source: source, newline: "\n"}
	if bytes.Contains(source, []byte("\r\n")) {
		w.newline = "\r\n"
	}
	root.spreadRespell()
	switch {
	case root.Len() == 0:
		w.scalar(root)
		w.endLine()
		return w.out
	case root.bodyStart() > 0:
		w.copyUpTo(root.bodyStart())
	case childColumn(root, -1) < 0:
		w.keepComments(int32(len(source)), 0)
	}
	w.entries(root, childColumn(root, 0))
	w.keepComments(int32(len(source)), 0)
	return w.out
}

// changed reports whether the node or anything below it was edited.
func (n *Node) changed() bool {
	return n.edited || slices.ContainsFunc(n.children, (*Node).changed)
}

// spreadRespell marks every node that cannot be copied whole.
func (n *Node) spreadRespell() bool {
	n.respell = n.respell || n.edited || n.renamed
	for _, child := range n.children {
		n.respell = child.spreadRespell() || n.respell
	}
	return n.respell
}

func childColumn(n *Node, fallback int32) int32 {
	for _, child := range n.children {
		if child.source.known() {
			return child.read().column
		}
	}
	return fallback
}

func (w *writer) entries(n *Node, column int32) {
	for _, child := range n.children {
		w.entry(child, n.typ, column)
	}
	if n.source.known() && childColumn(n, -1) >= 0 {
		w.keepComments(w.withoutOuterComments(n.source.end, column), column)
	}
}

func (w *writer) entry(n *Node, parent Type, column int32) {
	if n.source.known() {
		w.keepComments(n.source.start, column)
	} else if kept := n.read().comments; kept != nil {
		for line := range strings.Lines(kept.above) {
			w.comment(strings.TrimSpace(line), column)
		}
	}
	w.indent(column)
	switch {
	case n.source.known() && n.edited && n.read().block == unstripped:
		w.copyUnstripped(n.source.end)
	case n.source.known() && !n.respell:
		w.copyUpTo(w.withoutOuterComments(n.source.end, column))
		w.endLine()
	case n.bodyStart() > 0 && childColumn(n, -1) >= 0:
		if n.renamed {
			w.out = appendString(w.out, n.Key())
			w.copied += int32(bytes.IndexByte(w.source[w.copied:], ':'))
		}
		w.copyUpTo(n.bodyStart())
		w.entries(n, childColumn(n, -1))
	default:
		w.spell(n, parent, column)
	}
}

// maxImplicitKey is YAML's limit on a key that has no "? " before it.
const maxImplicitKey = 1024

func (w *writer) spell(n *Node, parent Type, column int32) {
	if parent == List {
		w.out = append(w.out, '-')
	} else if key := appendString(nil, n.Key()); len(key) < maxImplicitKey {
		w.out = append(append(w.out, key...), ':')
	} else {
		w.out = append(append(w.out, "? "...), key...)
		w.endLine()
		w.indent(column)
		w.out = append(w.out, ':')
	}
	if n.Len() == 0 {
		w.out = append(w.out, ' ')
		w.scalar(n)
	}
	if kept := n.read().comments; kept != nil && kept.beside != "" {
		w.comment(strings.Join(strings.Fields(kept.beside), " "), 0)
	}
	inner := childColumn(n, column+2)
	if n.Len() == 0 || parent == Map || inner < column+2 {
		w.endLine()
	}
	w.entries(n, inner)
}

func (w *writer) scalar(n *Node) {
	switch n.typ {
	case String:
		w.out = appendString(w.out, n.Text())
	case Null:
		w.out = append(w.out, "null"...)
	case Map:
		w.out = append(w.out, "{}"...)
	case List:
		w.out = append(w.out, "[]"...)
	default:
		w.out = append(w.out, n.Text()...)
	}
}

func (w *writer) copyUpTo(end int32) {
	w.out = append(w.out, w.source[w.copied:end]...)
	w.copied = end
}

// keepComments skips the source up to end, all but its comment lines. One that
// is indented past column may be the text of a block scalar, and is skipped too.
func (w *writer) keepComments(end, column int32) {
	if end <= w.copied {
		return
	}
	for line := range bytes.Lines(w.source[w.copied:end]) {
		if indent, ok := commentIndent(line); ok && indent <= column && !hasOddLineBreaks(line) {
			w.comment(string(bytes.TrimSpace(line)), indent)
		}
	}
	w.copied = end
}

// withoutOuterComments moves an entry's end back over the comments that lead
// up to an outer key, so that a new sibling does not part them from it.
func (w *writer) withoutOuterComments(end, column int32) int32 {
	for end > w.copied {
		start := int32(bytes.LastIndexByte(w.source[:end-1], '\n') + 1)
		line := w.source[start:end]
		// With a quote in it, the line may be the end of a quoted scalar.
		if indent, ok := commentIndent(line); !ok || indent >= column || bytes.ContainsAny(line, `"']}`) {
			break
		}
		end = start
	}
	return end
}

func commentIndent(line []byte) (int32, bool) {
	text := bytes.TrimLeft(line, " ")
	return int32(len(line) - len(text)), bytes.HasPrefix(text, []byte("#"))
}

func (w *writer) comment(text string, column int32) {
	w.indent(column)
	w.out = append(w.out, text...)
	w.endLine()
}

// indent moves to a column, or one space past the dash or value that the line already has.
func (w *writer) indent(column int32) {
	w.out = bytes.TrimRight(w.out, " ")
	width := int32(len(w.out) - 1 - bytes.LastIndexByte(w.out, '\n'))
	if width > 0 {
		column = max(column, width+1)
	}
	for range column - width {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) endLine() {
	if !bytes.HasSuffix(w.out, []byte("\n")) {
		w.out = append(w.out, w.newline...)
	}
}
