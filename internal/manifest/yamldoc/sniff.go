package yamldoc

import "bytes"

// sniffer learns a document's kind from its unindented lines, which spares
// most of a release the parser. It answers only for a plain block map; the
// parser decides everything else.
type sniffer struct {
	found   []byte
	content bool // a line that is neither blank nor a comment has passed
	unsure  bool
}

func (s *sniffer) read(line []byte) {
	if text := bytes.TrimLeft(line, " \t\r\n"); len(text) == 0 || text[0] == '#' {
		return
	}
	first := !s.content
	s.content = true
	if !first && bytes.HasPrefix(line, []byte("- ")) {
		return
	}
	key, value, isEntry := bytes.Cut(line, []byte(":"))
	switch {
	case !isEntry || !isWord(key) || string(key) == "items":
		s.unsure = true
	case string(key) == "kind":
		s.unsure = s.unsure || s.found != nil || !bytes.HasPrefix(value, []byte(" "))
		s.found = bytes.Trim(value, " \r\n")
	}
}

func (s *sniffer) kind(body []byte) string {
	if s.unsure || !isWord(s.found) || hasOddLineBreaks(body) {
		return ""
	}
	return string(s.found)
}

func isWord(text []byte) bool {
	for _, c := range text {
		if !isLetter(c) && (c < '0' || c > '9') {
			return false
		}
	}
	return len(text) > 0
}
