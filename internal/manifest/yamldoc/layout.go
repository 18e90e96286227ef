package yamldoc

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// layout finds where in a document's text the parser's nodes stand.
type layout struct {
	text       []byte
	lineStarts []int32
}

func newLayout(text []byte) layout {
	starts := make([]int32, 0, bytes.Count(text, []byte("\n"))+1)
	offset := 0
	for line := range bytes.Lines(text) {
		starts = append(starts, int32(offset))
		offset += len(line)
	}
	return layout{text, starts}
}

// hasOddLineBreaks reports whether YAML sees line breaks where kubectl's line reader sees none.
func hasOddLineBreaks(text []byte) bool {
	return bytes.IndexByte(text, '\r') >= 0 && bytes.Count(text, []byte("\r")) != bytes.Count(text, []byte("\r\n")) ||
		bytes.Contains(text, []byte("\u0085")) || bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029"))
}

// place gives the entries of a collection that ends at end their spans, and returns their column.
// It gives none unless each entry starts its own line, all at one column.
func (l layout) place(entries []Node, raw *yaml.Node, end int32) (column int32, placed bool) {
	if len(entries) == 0 || raw.Style&yaml.FlowStyle != 0 {
		return 0, false
	}
	for i := len(entries) - 1; i >= 0; i-- {
		start := l.entryStart(raw, i)
		if start < 0 || start >= end {
			clear(entries)
			return 0, false
		}
		lineStart := int32(bytes.LastIndexByte(l.text[:start], '\n') + 1)
		indentation := " "
		if i == 0 {
			indentation = " -" // the first entry may share a line with its parents' dashes
		}
		if len(bytes.TrimLeft(l.text[lineStart:start], indentation)) > 0 || i+1 < len(entries) && start-lineStart != column {
			clear(entries)
			return 0, false
		}
		entries[i].source = span{start, end}
		column, end = start-lineStart, lineStart
	}
	return column, true
}

// entryStart returns the offset of an entry's key or dash, or -1.
func (l layout) entryStart(collection *yaml.Node, i int) int32 {
	if collection.Kind == yaml.MappingNode {
		return l.offset(collection.Content[2*i])
	}
	item := l.offset(collection.Content[i])
	if item < 0 {
		return -1
	}
	before := bytes.TrimRight(l.text[:item], " \r\n")
	if !bytes.HasSuffix(before, []byte("-")) {
		return -1
	}
	return int32(len(before) - 1)
}

// hasBareTag reports whether a scalar is written `! 1`. Kubernetes reads that as a string, and this parser drops the tag.
func (l layout) hasBareTag(raw *yaml.Node) bool {
	at := l.offset(raw)
	return raw.Style == 0 && raw.Value != "" && at >= 0 && bytes.HasPrefix(l.text[at:], []byte("! ")) && bytes.HasPrefix(l.text[at+2:], []byte(raw.Value))
}

// offset counts a column as a byte, which holds wherever place accepts the result.
func (l layout) offset(raw *yaml.Node) int32 {
	if raw.Line > len(l.lineStarts) {
		return -1
	}
	return min(l.lineStarts[raw.Line-1]+int32(raw.Column-1), int32(len(l.text)))
}
