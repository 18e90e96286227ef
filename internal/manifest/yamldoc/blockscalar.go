package yamldoc

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

func blockIndicator(raw *yaml.Node) byte {
	switch {
	case raw.Style&yaml.LiteralStyle != 0:
		return '|'
	case raw.Style&yaml.FoldedStyle != 0:
		return '>'
	}
	return 0
}

var newlinesBeforeIndent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n+([ \t])`) })

// Around any post-renderer, Helm 4 cuts the newline from a block scalar that ends a document, and adds
// an empty line before an indented one in a folded scalar.

// MayBeRespelled reports whether Helm 4 may have done that to this document.
func (n *Node) MayBeRespelled() bool {
	if last := n.lastValue(); last.mayBeBlock() && !strings.HasSuffix(last.Text(), "\n") {
		return true
	}
	for scalar := range n.Walk() {
		if scalar.read().block == '>' && newlinesBeforeIndent().MatchString(scalar.Text()) {
			return true
		}
	}
	return false
}

// RestoreBlockScalars undoes that, by the same object as the chart rendered it. Random text may differ there.
func (n *Node) RestoreBlockScalars(original *Node) {
	last := n.lastValue()
	n.eachBlockScalar(original, func(scalar, counterpart *Node) {
		text := scalar.Text()
		isCut := scalar == last && !strings.HasSuffix(text, "\n") && strings.HasSuffix(counterpart.Text(), "\n")
		if isCut {
			text += "\n"
		}
		switch {
		case text != counterpart.Text() && sameWhenFolded(scalar, counterpart, text, counterpart.Text()):
			scalar.Assign(counterpart)
		case scalar.Assign(text) && scalar.read().block != 0:
			scalar.ownContent().block = unstripped
		}
	})
}

// KeepBlockScalars takes a stored object's text wherever only that respelling sets the two apart.
func (n *Node) KeepBlockScalars(stored *Node) {
	last := n.lastValue()
	n.eachBlockScalar(stored, func(scalar, counterpart *Node) {
		have, want := scalar.Text(), counterpart.Text()
		if scalar == last {
			have, want = strings.TrimSuffix(have, "\n"), strings.TrimSuffix(want, "\n")
		}
		if have == want || sameWhenFolded(scalar, counterpart, have, want) {
			scalar.Assign(counterpart)
		}
	})
}

// lastValue is the one that ended the document as it was read.
func (n *Node) lastValue() *Node {
	for _, child := range slices.Backward(n.children) {
		if child.source.known() {
			return child.lastValue()
		}
	}
	return n
}

// mayBeBlock allows for Helm 4's quoting of a block scalar that has a space at the end of a line.
func (n *Node) mayBeBlock() bool {
	return n.Type() == String && (n.read().block != 0 || strings.Contains(n.Text(), "\n"))
}

func sameWhenFolded(a, b *Node, aText, bText string) bool {
	return (a.read().block == '>' || b.read().block == '>') &&
		newlinesBeforeIndent().ReplaceAllString(aText, "\n$1") == newlinesBeforeIndent().ReplaceAllString(bText, "\n$1")
}

// eachBlockScalar visits those that have not been edited, with the string in the same place in other.
func (n *Node) eachBlockScalar(other *Node, visit func(scalar, counterpart *Node)) {
	for _, field := range n.Fields() {
		field.eachBlockScalar(other.Get(field.Key()), visit)
	}
	for i, item := range n.Items()[:min(len(n.Items()), len(other.Items()))] {
		item.eachBlockScalar(other.Items()[i], visit)
	}
	if n.mayBeBlock() && !n.edited && other.Type() == String {
		visit(n, other)
	}
}

// unstripped stands in for the indicator of a block scalar that has only gained its last newline.
const unstripped = '+'

var stripIndicator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[|>][0-9]?(-)( #.*)?\r?\n`) })

// copyUnstripped copies a block scalar without the "-" that strips its newline. In quotes, a whole file would be one line.
func (w *writer) copyUnstripped(end int32) {
	if header := stripIndicator().FindSubmatchIndex(w.source[w.copied:end]); header != nil {
		w.copyUpTo(w.copied + int32(header[2]))
		w.copied++
	}
	w.copyUpTo(end)
	w.endLine()
}
