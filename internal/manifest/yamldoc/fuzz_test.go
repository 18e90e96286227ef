package yamldoc_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

var awkwardStreams = []string{
	"kind: A\nspec:\n  # above\n  a: 1 # beside\n  list:\n  - x\n  -   y: 1\n      z: 2\n  - - 1\n    - 2\n  -\n# outer\nlast: |+\n  text\n\n",
	"kind: A\r\nb:\r\n  c: >\r\n    folded\r\n\r\n     more\r\n  d: [1, {e: f}]\r\n--- # two\r\nkind: B\r\n...\r\n",
	"base: &b {x: 0644, on: yes}\nuse: *b\nmerged:\n  x: 1\n  <<: *b\n  y: !!str False\nlist: &l\n- &i\n  k: v\n- *i\nagain: *l\n",
	"kind: A\nkind: B\nm:\n  k: 1\n  k: 2\nq: \"one\n# two\"\ns: |\n  ---\n  # text",
	"---\n---\n# only a comment\n---\nnull\n---\n  kind: Indented\n  a:\n    ? b\n    : c\n",
	"# Source: c/t.yaml\n{\"kind\": \"A\", \"a\": [1, 2.5, null, \"x\"]}\n",
	"list:\n  - ! 0\n  - [! yes]\n",
	"a: |\r\r\n  CRLF, converted\r\r\n  twice\r\r\nb: 1\r\r\n",
	"shallow:\n- &i\n k: v\n- *i\n",
	"{100000000000000010000: a, 1000000.0: b, 0x10: c, -1e39: d, +.Inf: 01000000000000000000000}\n",
	"kind: A\nv: \"x\nkind: B\nw: y\"\n\"kind\": C\nitems: []\n",
}

// kubernetesView decodes a stream with the code that kubectl uses.
func kubernetesView(stream []byte) ([]any, error) {
	var docs []any
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	for {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		var doc any
		if err := yaml.Unmarshal(text, &doc); err != nil {
			return nil, err
		}
		if doc != nil {
			docs = append(docs, doc)
		}
	}
}

func ourView(t *testing.T, stream *yamldoc.Stream) []any {
	var docs []any
	for _, doc := range stream.Documents {
		if !doc.Root().Exists() {
			continue
		}
		text, err := json.Marshal(doc.Root())
		if err != nil {
			t.Fatal(err)
		}
		var value any
		if err := json.Unmarshal(text, &value); err != nil {
			t.Fatal(err)
		}
		docs = append(docs, value)
	}
	return docs
}

var awkwardValues = []any{
	nil, true, 7, "on", "0644", "1e3", "a: b", "# no", "two\nlines\n", "", " ", "~", "é\u2028\x7f", "---", "12:30", "<<", "a:",
	[]any{}, map[string]any{}, []any{"x", []any{1}, map[string]any{"k": "v", "l": nil}}, map[string]any{"y": map[string]any{"n": 1}},
}

func editAtRandom(root *yamldoc.Node, random *rand.Rand) {
	nodes := slices.Collect(root.Walk())
	node, value := nodes[random.IntN(len(nodes))], awkwardValues[random.IntN(len(awkwardValues))]
	switch choice := random.IntN(4); {
	case choice == 0 && node.Len() > 0 && node != root:
		victim, i := random.IntN(node.Len()), -1
		node.DeleteFunc(func(*yamldoc.Node) bool { i++; return i == victim })
	case choice == 1 && node != root:
		node.Assign(value)
	case node.Type() == yamldoc.List:
		node.Append(value)
	case node.Type() == yamldoc.Map && choice == 2 && node.Len() > 0:
		node.SetBefore(node.Fields()[0].Key(), "first", value)
		node.Rename("spec", "renamed")
	case node.Type() == yamldoc.Map:
		node.Set("no", value)
	}
}

// checkAgainstKubernetes holds splitting, sniffing, parsing and writing to what kubectl reads.
func checkAgainstKubernetes(t *testing.T, input string, seed uint64) {
	stream, faults := yamldoc.Split([]byte(input))
	docs, parseFaults := stream.Parse(yamldoc.All)
	_, err := kubernetesView([]byte(input))
	if len(faults)+len(parseFaults) > 0 || err != nil || outsideTheOracle(input) {
		return
	}
	expectKubernetesReads(t, []byte(input), ourView(t, stream))
	if output := string(bytes.Join(stream.Pieces(), nil)); output != input {
		t.Fatalf("untouched, the stream became %q", output)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, doc := range docs {
		if kind := doc.Root().Get("kind").Text(); doc.Kind() != "" && isKindName(kind) && kind != doc.Kind() {
			t.Fatalf("sniffed kind %q, parsed %q", doc.Kind(), kind)
		}
		for range random.IntN(5) {
			if doc.Root().Type() == yamldoc.Map {
				editAtRandom(doc.Root(), random)
			}
		}
	}
	expectKubernetesReads(t, bytes.Join(stream.Pieces(), nil), ourView(t, stream))
}

// expectKubernetesReads tries many times, since Kubernetes picks at random between keys such as 1 and "1".
func expectKubernetesReads(t *testing.T, text []byte, want []any) {
	t.Helper()
	for tries := 0; ; tries++ {
		got, err := kubernetesView(text)
		if err == nil && reflect.DeepEqual(got, want) {
			return
		}
		if tries == 1000 {
			t.Fatalf("Kubernetes reads\n%s\nas %#v (%v), want %#v", text, got, err, want)
		}
	}
}

func isKindName(kind string) bool {
	return kind != "" && kind[0] >= 'A' && kind[0] <= 'Z' && !strings.ContainsAny(kind, " \n")
}

var (
	bareTag = regexp.MustCompile(`(^|[^!])!($|[^!])`)
	// kubectl takes these for a separator, except before its first document.
	oddSeparator = regexp.MustCompile(`(?m)^---(#|.*[^ -~\r\n]|.*\r.)`)
)

// outsideTheOracle reports input that kubectl sends to a decoder other than its
// YAML reader, and new spellings of the tag "!", of which only the plain one is read alike.
func outsideTheOracle(input string) bool {
	return oddSeparator.MatchString(input) || bareTag.MatchString(input) && !slices.Contains(awkwardStreams, input) ||
		!utf8.ValidString(input) || strings.Contains(input, "\ufeff") ||
		json.NewDecoder(strings.NewReader(input)).Decode(new(map[string]any)) == nil
}

func TestRandomEditsMeanTheSameToKubernetes(t *testing.T) {
	for _, input := range awkwardStreams {
		stream, faults := yamldoc.Split([]byte(input))
		_, parseFaults := stream.Parse(yamldoc.All)
		if _, err := kubernetesView([]byte(input)); err != nil || len(faults)+len(parseFaults) > 0 {
			t.Fatalf("%q is not readable: %v %v %v", input, err, faults, parseFaults)
		}
		for seed := range uint64(500) {
			checkAgainstKubernetes(t, input, seed)
		}
	}
}

func FuzzStream(f *testing.F) {
	for seed, input := range awkwardStreams {
		f.Add(input, uint64(seed))
	}
	f.Fuzz(checkAgainstKubernetes)
}
