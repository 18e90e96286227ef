package yamldoc

import (
	"bytes"
	"testing"
)

func TestBlockScalarsAreRestoredInPlace(t *testing.T) {
	read := func(text string) (*Stream, *Node) {
		stream, _ := Split([]byte(text))
		documents, _ := stream.Parse(All)
		return stream, documents[0].Root()
	}
	for sent, original := range map[string]string{
		"data:\n  only: |-\n    text\n":                     "data:\n  only: |\n    text\n",
		"data:\n  a: b\n  c|-: |2- # why\n     text\n":      "data:\n  a: b\n  c|-: |2 # why\n     text\n",
		"spec:\n- args:\n  - |-\n    run\n    # this too\n": "spec:\n- args:\n  - |\n    run\n    # this too\n",
		"data:\n  only: >-\n    text\n":                     "data:\n  only: >\n    text\n",
		"data:\n  only: \"a \\nb\"\n":                       "data:\n  only: \"a \\nb\\n\"\n",
		"data:\n  stripped: |-\n    text\n":                 "data:\n  stripped: |-\n    text\n",
	} {
		stream, root := read(sent)
		_, want := read(original)
		if !root.MayBeRespelled() {
			t.Errorf("nothing is suspected in:\n%s", sent)
		}
		root.RestoreBlockScalars(want)
		if got := string(bytes.Join(stream.Pieces(), nil)); got != original {
			t.Errorf("got:\n%s\nwant:\n%s", got, original)
		}
	}
}
