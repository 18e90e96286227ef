package yamldoc

import (
	"regexp"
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

// RestoreBlockScalars undoes what Helm 4 does to a document around any post-renderer: it cuts the newline from a
// block scalar that ends the document, and adds an empty line before an indented one in a folded scalar.
// A scalar that differs in nothing else from its counterpart in earlier gets that one's text.
func (n *Node) RestoreBlockScalars(earlier *Node) { n.restoreBlockScalars(earlier, n.source.end) }

func (n *Node) restoreBlockScalars(earlier *Node, documentEnd int32) {
	for _, field := range n.Fields() {
		field.restoreBlockScalars(earlier.Get(field.Key()), documentEnd)
	}
	for i, item := range n.Items()[:min(len(n.Items()), len(earlier.Items()))] {
		item.restoreBlockScalars(earlier.Items()[i], documentEnd)
	}
	if n.read().block == 0 || n.edited || earlier.Type() != String {
		return
	}
	have, want := n.Text(), earlier.Text()
	if n.read().block == '>' {
		have, want = newlinesBeforeIndent().ReplaceAllString(have, "\n$1"), newlinesBeforeIndent().ReplaceAllString(want, "\n$1")
	}
	if have == want || n.source.known() && n.source.end == documentEnd && have+"\n" == want {
		n.Assign(earlier)
	}
}
