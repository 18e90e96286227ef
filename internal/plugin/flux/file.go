package flux

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

const postRenderersKey = "postRenderers"

// withExport returns the file with another export in place of the one that it has.
func (h *HelmRelease) withExport(export []PostRenderer) ([]byte, error) {
	want := slices.Concat(h.before(), export, h.after())
	if samePostRenderers(want, h.Spec.PostRenderers) {
		return h.file, nil
	}
	if file := h.splice(export); h.differsOnlyBy(want, file) {
		return file, nil
	}
	// The place is in flow style or behind an alias. An edit by yamldoc writes it out as a block.
	stream, _ := readStream(h.file) // find has read it.
	placeholder, _ := yamldoc.FromAny(PostRenderer{Kustomization{Patches: []Patch{{Patch: exportComment}}}})
	stream.Documents[h.document].Root().Ensure("spec", postRenderersKey).Append(placeholder)
	if block, err := find(bytes.Join(stream.Pieces(), nil), h.Metadata.Name); err == nil {
		if file := block.splice(export); h.differsOnlyBy(want, file) {
			return file, nil
		}
	}
	return nil, errors.New("the export cannot be written into this file; write spec and its postRenderers in block style, without aliases")
}

// splice goes by lines, since an edit by yamldoc would expand every alias in the document.
func (h *HelmRelease) splice(export []PostRenderer) []byte {
	file := lines(slices.Collect(strings.Lines(string(h.file))))
	spec, text := h.root().Get("spec"), spellPostRenderers(export)
	list := spec.Get(postRenderersKey)
	// A node that an alias brings in has no line here.
	isElsewhere := func(node *yamldoc.Node) bool {
		return spec.Line() < 1 || node.Line() <= spec.Line() || node.Line() > len(file)
	}
	fields := slices.DeleteFunc(slices.Clone(spec.Fields()), isElsewhere)
	if len(fields) == 0 || list != nil && (isElsewhere(list) || slices.ContainsFunc(list.Items(), isElsewhere)) {
		return nil
	}
	switch {
	case list == nil:
		at := file.end(spec)
		if values := slices.Collect(spec.Walk()); !strings.HasSuffix(file[at-1], "\n") && strings.HasSuffix(values[len(values)-1].Text(), "\n") {
			at = file.start(fields[len(fields)-1]) // A block scalar at the very end would gain a newline.
		}
		return file.insert(at, file.indent(fields[0]), underKey(text))
	case len(h.before())+len(h.after()) == 0 && (list.Len() == 0 || text == ""):
		return file.without(list).insert(file.start(list), file.indent(list), underKey(text))
	}
	rest, at := file, file.end(list)
	for i, item := range slices.Backward(list.Items()) {
		if h.Spec.PostRenderers[i].isExported() && file.end(item) <= len(rest) {
			rest, at = rest.without(item), file.start(item)
		}
	}
	return rest.insert(at, file.indent(list.Items()[0]), text)
}

func underKey(items string) string {
	if items == "" {
		return ""
	}
	return postRenderersKey + ":\n  " + strings.ReplaceAll(strings.TrimSuffix(items, "\n"), "\n", "\n  ") + "\n"
}

// differsOnlyBy reports whether a file has those post-renderers, and otherwise means what the HelmRelease's does.
func (h *HelmRelease) differsOnlyBy(renderers []PostRenderer, file []byte) bool {
	written, err := find(file, h.Metadata.Name)
	return err == nil && samePostRenderers(written.Spec.PostRenderers, renderers) &&
		slices.EqualFunc(written.withoutPostRenderers(), h.withoutPostRenderers(), (*yamldoc.Node).Equal)
}

func samePostRenderers(a, b []PostRenderer) bool {
	return len(a)+len(b) == 0 || reflect.DeepEqual(a, b)
}

func (h *HelmRelease) withoutPostRenderers() []*yamldoc.Node {
	documents := slices.Clone(h.documents)
	documents[h.document] = h.root().Clone()
	documents[h.document].Get("spec").Delete(postRenderersKey)
	return documents
}

// lines are a file's, each with its line break. Their methods take a field or an item in block style.
type lines []string

func (l lines) start(node *yamldoc.Node) int {
	if line := node.Line(); node.Key() == "" && strings.TrimSpace(l[line-2]) == "-" {
		return line - 2
	}
	return node.Line() - 1
}

func (l lines) indent(node *yamldoc.Node) int { return indentOf(l[l.start(node)]) }

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// end leaves empty lines, and comments that are not indented under the node, to what follows.
func (l lines) end(node *yamldoc.Node) int {
	end := l.start(node) + 1
	for i := end; i < len(l); i++ {
		switch text, depth := strings.TrimSpace(l[i]), indentOf(l[i])-l.indent(node); {
		case text == "":
		case depth > 0, depth == 0 && node.Key() != "" && strings.HasPrefix(text+" ", "- "):
			end = i + 1
		case text[0] != '#':
			return end
		}
	}
	return end
}

func (l lines) without(node *yamldoc.Node) lines {
	return slices.Concat(l[:l.start(node)], l[l.end(node):])
}

func (l lines) insert(at, indent int, text string) []byte {
	file, newline := []byte(strings.Join(l[:at], "")), "\n"
	if bytes.HasSuffix(bytes.TrimRightFunc(file, func(r rune) bool { return r != '\n' }), []byte("\r\n")) {
		newline = "\r\n"
	}
	if !bytes.HasSuffix(file, []byte("\n")) {
		file = append(file, newline...)
	}
	for line := range strings.Lines(text) {
		file = append(file, strings.Repeat(" ", indent)+strings.TrimSuffix(line, "\n")+newline...)
	}
	return append(file, strings.Join(l[at:], "")...)
}
