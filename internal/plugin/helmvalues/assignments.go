package helmvalues

import (
	"encoding/json"
	"strings"
)

// assignments splits the value of a --set flag, or of one of its relatives, into
// its key=value parts. Joined with commas they give the value again.
func assignments(flag, value string) []string {
	if flag == "set-literal" {
		return []string{value}
	}
	var parts []string
	for {
		end := assignmentEnd(flag, value)
		parts = append(parts, value[:end])
		if end == len(value) {
			return parts
		}
		value = value[end+1:]
	}
}

// assignmentEnd returns the index of the comma after text's first assignment,
// or text's length.
func assignmentEnd(flag, text string) int {
	at := indexUnescaped(text, 0, '=') + 1
	switch {
	case at >= len(text):
		return len(text)
	case flag == "set-json":
		decoder := json.NewDecoder(strings.NewReader(text[at:]))
		if decoder.Decode(new(json.RawMessage)) == nil {
			at += int(decoder.InputOffset())
		}
	case text[at] == '{':
		at = indexUnescaped(text, at, '}')
	}
	return indexUnescaped(text, at, ',')
}

// indexUnescaped returns text's length if the character does not occur.
func indexUnescaped(text string, from int, character byte) int {
	for i := from; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case character:
			return i
		}
	}
	return len(text)
}
