package yamldoc

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Stream is a sequence of documents.
type Stream struct {
	Documents     []*Document
	byteOrderMark bool
	aliasValues   atomic.Int64
}

// Document is the text between two separators.
type Document struct {
	separator []byte
	body      []byte
	trailer   []byte // from a "..." line on, which Kubernetes ignores
	firstLine int
	kind      string
	empty     bool
	root      *Node
	removed   bool
	added     []*Node
}

// Kind returns the document's kind if it is known without parsing, else "".
// It is never known for a list of objects.
func (d *Document) Kind() string { return d.kind }

func (d *Document) Mentions(text string) bool { return bytes.Contains(d.body, []byte(text)) }

// Root returns the document's value, or nil until Stream.Parse has chosen it.
func (d *Document) Root() *Node { return d.root }

const sourceComment = "# Source: "

// Source returns the template that Helm's comment names, or "".
func (d *Document) Source() string {
	for line := range bytes.Lines(d.body) {
		if path, ok := bytes.CutPrefix(line, []byte(sourceComment)); ok {
			return strings.Join(strings.Fields(string(path)), " ")
		}
		if text := bytes.TrimSpace(line); len(text) > 0 && text[0] != '#' {
			break
		}
	}
	return ""
}

// Remove leaves the document out of the output.
func (d *Document) Remove() { d.removed = true }

// InsertBefore adds a document with the same source ahead of this one, and
// returns its root. Going before leaves the end of the stream as it was.
func (d *Document) InsertBefore(value *Node) *Node {
	root := value.Clone()
	d.added = append(d.added, root)
	return root
}

// Withdraw undoes InsertBefore, and reports whether root came from it.
func (d *Document) Withdraw(root *Node) bool {
	before := len(d.added)
	d.added = slices.DeleteFunc(d.added, func(added *Node) bool { return added == root })
	return len(d.added) < before
}

// Texts returns each document as it was read, in UTF-8 and with its separator.
func (s *Stream) Texts() [][]byte {
	texts := make([][]byte, len(s.Documents))
	for i, doc := range s.Documents {
		texts[i] = slices.Concat(bytes.TrimSuffix(doc.separator, byteOrderMark), doc.body, doc.trailer)
	}
	return texts
}

// bytesPerWorker is about the least text that pays for another thread.
const bytesPerWorker = 8 << 10

// All chooses every document for Parse.
func All(*Document) bool { return true }

// Parse parses the documents that want chooses and that are not parsed yet, and returns those.
func (s *Stream) Parse(want func(*Document) bool) ([]*Document, []*Error) {
	var docs []*Document
	size := 0
	for _, doc := range s.Documents {
		if doc.root == nil && !doc.empty && want(doc) {
			docs = append(docs, doc)
			size += len(doc.body)
		}
	}
	if tooManyValues(docs, size) {
		return nil, []*Error{{Problem: errTooManyValues.Error()}}
	}
	faults := make([]*Error, len(docs))
	var next atomic.Int64
	work := func() {
		contents := new(contentCache)
		for i := next.Add(1) - 1; i < int64(len(docs)); i = next.Add(1) - 1 {
			faults[i] = docs[i].parse(&s.aliasValues, contents)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), size/bytesPerWorker) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return docs, slices.DeleteFunc(faults, func(fault *Error) bool { return fault == nil })
}

func tooManyValues(docs []*Document, size int) bool {
	if size <= MaxValues { // each takes a byte, so ordinary input is spared the count
		return false
	}
	values := 0
	for _, doc := range docs {
		values += valuesAtMost(doc.body)
	}
	return values > MaxValues
}

// Pieces returns the stream with its edits, as slices to write in order.
// Untouched documents are slices of the input.
func (s *Stream) Pieces() [][]byte {
	var pieces [][]byte
	if s.byteOrderMark {
		pieces = append(pieces, byteOrderMark)
	}
	touched := slices.ContainsFunc(s.Documents, (*Document).touched)
	started, atLineStart := false, true
	emit := func(separator, body, trailer []byte) {
		// kubectl reads a stream that opens with a brace as JSON throughout.
		if len(separator) == 0 && touched && (started || startsWithBrace(body)) {
			separator = []byte("---\n")
			if !atLineStart {
				separator = []byte("\n---\n")
			}
		}
		for _, piece := range [...][]byte{separator, body, trailer} {
			if len(piece) > 0 {
				pieces = append(pieces, piece)
				started, atLineStart = true, piece[len(piece)-1] == '\n'
			}
		}
	}
	for _, doc := range s.Documents {
		for _, root := range doc.added {
			header := "---\n"
			if source := doc.Source(); source != "" {
				header += sourceComment + source + "\n"
			}
			if !atLineStart {
				header = "\n" + header
			}
			emit([]byte(header), render(root, nil), nil)
		}
		switch {
		case doc.removed:
		case doc.edited():
			emit(doc.separator, render(doc.root, doc.body), doc.trailer)
		default:
			emit(doc.separator, doc.body, doc.trailer)
		}
	}
	return pieces
}

func (d *Document) edited() bool { return d.root != nil && d.root.changed() }

func (d *Document) touched() bool { return d.removed || len(d.added) > 0 || d.edited() }
