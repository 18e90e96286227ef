package yamldoc

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ExpandSharedAnchors rewrites each document that uses an earlier document's anchor, so that it stands alone.
// Helm 4 makes such documents when it splits a List, and cannot read them back. Call it before Parse.
func (s *Stream) ExpandSharedAnchors() []*Error {
	docs := slices.DeleteFunc(slices.Clone(s.Documents), func(doc *Document) bool { return doc.empty })
	if docs = mayShareAnchors(docs); len(docs) == 0 {
		return nil
	}
	var text []byte
	for _, doc := range docs {
		text = append(append(text, doc.body...), "\n---\n"...)
	}
	if valuesAtMost(text) > MaxValues {
		return []*Error{{Problem: errTooManyValues.Error()}}
	}
	contents := new(contentCache)
	decoder := yaml.NewDecoder(bytes.NewReader(text)) // It keeps anchors from one document to the next.
	for _, doc := range docs {
		var raw yaml.Node
		if decoder.Decode(&raw) != nil {
			return nil // Parse reports it, with its line.
		}
		if !hasAliasAbove(&raw, raw.Line) {
			continue
		}
		root, b := &Node{}, builder{aliasValues: &s.aliasValues, contents: contents}
		if b.fill(root, content{}, raw.Content[0], 0); b.err != nil {
			return []*Error{doc.locate(b.err)}
		}
		doc.body = []byte(root.YAML())
	}
	return nil
}

// mayShareAnchors returns the documents that seem to have an anchor or an alias, if any two of them seem to share one.
func mayShareAnchors(docs []*Document) (involved []*Document) {
	anchors, shared := map[string]bool{}, false
	for _, doc := range docs {
		usesAnchor := len(anchors) > 0 && slices.ContainsFunc(namesAfter('*', doc.body), func(name string) bool { return anchors[name] })
		own := namesAfter('&', doc.body)
		for _, name := range own {
			anchors[name] = true
		}
		if shared = shared || usesAnchor; usesAnchor || len(own) > 0 {
			involved = append(involved, doc)
		}
	}
	if !shared {
		return nil
	}
	return involved
}

// namesAfter returns each word that follows an indicator, where it could be an anchor's name.
func namesAfter(indicator byte, text []byte) (names []string) {
	for {
		at := bytes.IndexByte(text, indicator)
		if at < 0 {
			return names
		}
		startsToken := at == 0 || bytes.ContainsAny(text[at-1:at], " \n[{")
		text = text[at+1:]
		rest := bytes.TrimLeftFunc(text, func(c rune) bool { return c == '-' || c == '_' || c < 0x80 && isWord([]byte{byte(c)}) })
		if name := text[:len(text)-len(rest)]; startsToken && len(name) > 0 {
			names = append(names, string(name))
		}
	}
}

func hasAliasAbove(raw *yaml.Node, line int) bool {
	return raw.Alias != nil && raw.Alias.Line < line || slices.ContainsFunc(raw.Content, func(child *yaml.Node) bool { return hasAliasAbove(child, line) })
}
