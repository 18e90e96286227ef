package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var byteOrderMark = []byte("\ufeff")

// Split cuts a stream into documents where kubectl would, and parses none of
// them. The stream keeps data, and never changes it.
func Split(data []byte) (*Stream, []*Error) {
	if len(data) > MaxBytes {
		return &Stream{}, []*Error{{Problem: errTooLarge.Error()}}
	}
	data = ToUTF8(data)
	stream := &Stream{}
	if rest, ok := bytes.CutPrefix(data, byteOrderMark); ok {
		stream.byteOrderMark, data = true, rest
	}
	var faults []*Error
	if stream.Documents = splitJSON(data); stream.Documents == nil {
		faults = stream.splitYAML(data)
	}
	if len(stream.Documents) > MaxDocuments {
		return &Stream{}, []*Error{{Problem: errTooManyDocuments.Error()}}
	}
	return stream, faults
}

// ToUTF8 decodes UTF-16. Only that starts with such a byte, and other input is spared the copy.
func ToUTF8(data []byte) []byte {
	if len(data) > 0 && data[0] >= 0xfe {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data
}

func startsWithBrace(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, " \t\r\n"), []byte("{"))
}

// splitJSON reads objects that follow each other with no separator, and returns nil for anything else.
func splitJSON(data []byte) []*Document {
	if !startsWithBrace(data) {
		return nil
	}
	var docs []*Document
	decoder := json.NewDecoder(bytes.NewReader(data))
	start, line := 0, 1
	for {
		if err := decoder.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) || len(docs) > MaxDocuments {
			return docs
		} else if err != nil {
			return nil
		}
		end := len(data) - len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"))
		docs = append(docs, &Document{body: data[start:end], firstLine: line})
		line += bytes.Count(data[start:end], []byte("\n"))
		start = end
	}
}

func (s *Stream) splitYAML(data []byte) (faults []*Error) {
	doc := &Document{firstLine: 1}
	var sniff sniffer
	start, end := 0, -1 // of the body; end is set by a "..." line
	finish := func(offset int) {
		if end < 0 {
			end = offset
		}
		doc.body, doc.trailer = data[start:end], data[end:offset]
		doc.kind, doc.empty = sniff.kind(doc.body), !sniff.content && !hasOddLineBreaks(doc.body)
		if offset > 0 {
			s.Documents = append(s.Documents, doc)
		}
	}
	offset, number := 0, 0
	for line := range bytes.Lines(data) {
		number++
		switch {
		case line[0] == ' ' && sniff.content:
		case bytes.HasPrefix(line, []byte("---")):
			if rest := bytes.TrimSpace(line[3:]); hasOddLineBreaks(rest) || len(rest) > 0 && line[3] == '\r' {
				faults = append(faults, &Error{Line: number, Problem: errOddLineBreaks.Error()})
			} else if len(rest) > 0 && rest[0] != '#' {
				faults = append(faults, &Error{Line: number, Problem: "text follows --- on the same line"})
			}
			if finish(offset); len(s.Documents) > MaxDocuments {
				return nil
			}
			start, end, sniff = offset+len(line), -1, sniffer{}
			if bytes.HasPrefix(data[start:], byteOrderMark) {
				start += len(byteOrderMark)
			}
			doc = &Document{separator: data[offset:start], firstLine: number + 1}
		case end >= 0:
		case isDocumentEnd(line):
			end = offset
		default:
			sniff.read(line)
		}
		offset += len(line)
	}
	finish(offset)
	return faults
}

func isDocumentEnd(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, []byte("..."))
	return ok && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n"))
}
