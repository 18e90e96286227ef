package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

var (
	errComplexKey    = errors.New("a key is itself a map or a list, which often means that {{ }} was left unrendered")
	errBadMerge      = errors.New("<< needs a map or a list of maps")
	errOddLineBreaks = errors.New("lines end in something other than LF or CRLF, such as a bare CR, so Kubernetes would read only the first document")
	errTrailingText  = errors.New("text follows the end of the document, and Kubernetes would drop it; check the indentation, and part documents with a line of ---")
)

// Parse reads a single value that belongs to no stream, such as a patch.
func Parse(text string) (*Node, error) {
	doc := &Document{body: []byte(text), firstLine: 1}
	if err := doc.parse(new(atomic.Int64), new(contentCache)); err != nil {
		return nil, err
	}
	return doc.root, nil
}

func (d *Document) parse(aliasValues *atomic.Int64, contents *contentCache) *Error {
	root, err := d.decode(aliasValues, contents)
	if err != nil {
		d.root = &Node{}
		return d.locate(err)
	}
	d.root = root
	return nil
}

func (d *Document) decode(aliasValues *atomic.Int64, contents *contentCache) (*Node, error) {
	root := &Node{}
	if startsWithBrace(d.body) && json.Valid(d.body) {
		err := root.UnmarshalJSON(d.body)
		root.line = int32(d.firstLine)
		return root, err
	}
	// kubectl ends every line with a bare LF, the last one too, which a block scalar can notice.
	text, oddBreaks := d.body, hasOddLineBreaks(d.body)
	if oddBreaks {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var raw yaml.Node
	if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
		return root, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) && hasOddLineBreaks(text) {
		return nil, errOddLineBreaks
	} else if !errors.Is(err, io.EOF) {
		return nil, errTrailingText
	}
	b := builder{aliasValues: aliasValues, contents: contents, lineOffset: d.firstLine - 1}
	if !oddBreaks {
		b.layout = newLayout(d.body)
		root.source.end = int32(len(d.body))
	}
	root.line = int32(raw.Content[0].Line + b.lineOffset)
	b.fill(root, content{}, raw.Content[0], 0)
	return root, b.err
}

// countedFromZero are the expectations for which go-yaml reports the line before the right one.
var countedFromZero = []string{"key", "',' or ']'", "',' or '}'", "'-' indicator", "node content"}

// locate turns the parser's "yaml: line 3: ..." into a line of the whole stream.
func (d *Document) locate(err error) *Error {
	fault := &Error{Line: d.firstLine, Source: d.Source(), Problem: strings.TrimPrefix(err.Error(), "yaml: ")}
	if place, problem, ok := strings.Cut(fault.Problem, ": "); ok {
		if line, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
			fault.Line, fault.Problem = d.firstLine+line-1, problem
			if slices.Contains(countedFromZero, strings.TrimPrefix(problem, "did not find expected ")) {
				fault.Line++
			}
		}
	}
	fault.Problem += InvisibleCause(d.body)
	if errors.Is(err, errTooManyAliases) {
		fault.Line, fault.Source = 0, "" // which document crosses the limit depends on scheduling
	}
	return fault
}

// InvisibleCause returns a clause for a syntax error in text that holds a character which looks like a space and is none.
func InvisibleCause(text []byte) string {
	switch {
	case bytes.Contains(text, []byte(":\u00a0")) || bytes.Contains(text, []byte("\n\u00a0")):
		return "; it has a no-break space, as text copied from a web page can"
	case bytes.Contains(text, []byte("\n\t")):
		return "; it has a line that is indented with a tab"
	}
	return ""
}

// builder turns the parser's tree into Nodes.
type builder struct {
	layout      layout
	lineOffset  int
	aliasValues *atomic.Int64
	contents    *contentCache
	aliasDepth  int
	err         error
}

// fill gives a node its value. own has its key, column and comments.
func (b *builder) fill(n *Node, own content, raw *yaml.Node, depth int) {
	switch {
	case b.err != nil:
		return
	case depth > MaxDepth:
		b.err = errTooDeep
		return
	case b.aliasDepth > 0 && b.aliasValues.Add(int64(1+len(raw.Value)/aliasTextUnit)) > MaxAliasValues:
		b.err = errTooManyAliases
		return
	}
	n.respell = n.respell || raw.Anchor != ""
	switch {
	case raw.Kind == yaml.AliasNode:
		b.aliasDepth++
		b.fill(n, own, raw.Alias, depth)
		b.aliasDepth--
		return
	case raw.Kind == yaml.MappingNode:
		n.typ = Map
		own.bodyOffset = b.fillChildren(n, raw, depth)
		b.applyMergeKeys(n, raw)
		n.dropDuplicateKeys()
	case raw.Kind == yaml.SequenceNode:
		n.typ = List
		own.bodyOffset = b.fillChildren(n, raw, depth)
	case b.layout.hasBareTag(raw):
		n.typ, own.text = String, raw.Value
	default:
		n.typ, own.text = readScalar(raw)
		own.block = blockIndicator(raw)
	}
	n.content = b.contents.share(own)
}

func (b *builder) fillChildren(n *Node, raw *yaml.Node, depth int) (bodyOffset int32) {
	stride := 1
	if n.typ == Map {
		stride = 2
	}
	children := make([]Node, len(raw.Content)/stride)
	column, placed := int32(0), false
	if b.aliasDepth == 0 && n.source.known() {
		column, placed = b.layout.place(children, raw, n.source.end)
	}
	if placed && !n.respell {
		bodyOffset = children[0].source.start - n.source.start
	}
	n.children = make([]*Node, len(children))
	for i := range children {
		child, first, value := &children[i], raw.Content[i*stride], raw.Content[i*stride+stride-1]
		n.children[i] = child
		child.line = int32(first.Line + b.lineOffset)
		own := content{column: column}
		if n.typ == Map {
			own.key, child.respell = b.key(first)
		}
		if b.aliasDepth == 0 {
			own.comments = child.commentsToKeep(first, value)
		}
		b.fill(child, own, value, depth+1)
	}
	return bodyOffset
}

func (b *builder) key(raw *yaml.Node) (key string, anchored bool) {
	if raw.Kind == yaml.AliasNode {
		raw = raw.Alias
	}
	if raw.Kind != yaml.ScalarNode {
		b.err = errComplexKey
	}
	key, anchored = readKey(raw), raw.Anchor != ""
	if b.aliasDepth > 0 || anchored {
		b.aliasValues.Add(int64(len(key) / aliasTextUnit))
	}
	return key, anchored
}

// commentsToKeep returns those that the writer could not take from the source.
func (n *Node) commentsToKeep(first, value *yaml.Node) *comments {
	kept := comments{beside: value.LineComment}
	if kept.beside == "" {
		kept.beside = first.LineComment
	}
	if !n.source.known() {
		kept.above = first.HeadComment
	}
	if kept == (comments{}) {
		return nil
	}
	return new(kept)
}

// applyMergeKeys splices in the maps that << names. As in Kubernetes' parser,
// they override the keys above them, and the first of several wins.
func (b *builder) applyMergeKeys(n *Node, raw *yaml.Node) {
	if n.index("<<") < 0 {
		return
	}
	var fields []*Node
	for i, field := range n.children {
		if raw.Content[2*i].ShortTag() != "!!merge" {
			fields = append(fields, field)
			continue
		}
		merged := []*Node{field}
		if field.typ == List {
			merged = field.children
		}
		for _, from := range slices.Backward(merged) {
			if from.typ != Map && b.err == nil {
				b.err = errBadMerge
			}
			fields = append(fields, from.Clone().children...)
		}
	}
	n.children, n.respell = fields, true
}

// dropDuplicateKeys keeps the last of each.
func (n *Node) dropDuplicateKeys() {
	if n.typ != Map || len(n.children) < 2 {
		return
	}
	last := make(map[string]*Node)
	for _, field := range n.children {
		last[field.Key()] = field
	}
	if len(last) < len(n.children) {
		n.children = slices.DeleteFunc(n.children, func(field *Node) bool { return last[field.Key()] != field })
		n.respell = true
	}
}
