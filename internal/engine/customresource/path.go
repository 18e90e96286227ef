package customresource

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// path is a list of keys, where * stands for every key of a map.
type path []string

func parsePath(text string) path { return strings.Split(text, ".") }

func (p path) String() string { return strings.Join(p, ".") }

func (p path) with(keys ...string) path { return slices.Concat(p, keys) }

func (p path) startsWith(prefix path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// expand returns the paths without * that it stands for below root.
func (p path) expand(root *yamldoc.Node) (paths []path) {
	i := slices.Index(p, "*")
	if i < 0 {
		return []path{p}
	}
	for _, field := range root.Get(p[:i]...).Fields() {
		paths = append(paths, p[:i].with(field.Key()).with(p[i+1:]...).expand(root)...)
	}
	return paths
}

// read returns the value there, and whether all the places that it stands for agree on it.
func (p path) read(root *yamldoc.Node) (value *yamldoc.Node, agreed bool) {
	for i, each := range p.expand(root) {
		if i > 0 && !value.Equal(root.Get(each...)) {
			return nil, false
		}
		value = root.Get(each...)
	}
	return value, true
}

// write sets the value in each place. Null removes the field, and the maps that only it filled.
func (p path) write(root, value *yamldoc.Node) {
	kept := 0 // a key that * stood for names something, even when empty
	for i, key := range p {
		if key == "*" {
			kept = i + 1
		}
	}
	for _, each := range p.expand(root) {
		last := len(each) - 1
		if value.Exists() {
			root.Ensure(each[:last]...).Set(each[last], value)
		} else if root.Get(each[:last]...).Delete(each[last]) && kept < last {
			root.Get(each[:max(kept, 1)]...).Prune(each[max(kept, 1):last]...)
		}
	}
}

// take removes the value there, with the maps that only it filled, and returns it.
func (p path) take(root *yamldoc.Node) *yamldoc.Node {
	value := root.Get(p...)
	if root.Get(p[:len(p)-1]...).Delete(p[len(p)-1]) {
		root.Prune(p[:len(p)-1]...)
	}
	return value
}
