package customresource

import (
	"maps"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

func (c *custom) Locate(field string) (string, bool) {
	own, kind := parsePath(field), release.KindNamed(c.standIn.Get("kind").Text())
	if field == "kind" {
		return c.resourcePath(c.paths.Kind.Path).String(), c.paths.Kind.Path != ""
	}
	var below []path
	for _, l := range c.links {
		// A link of the old kind still says where the field that went was.
		if own.startsWith(l.own) && (l.appliesTo(kind) || l.appliesTo(c.kind)) {
			return l.resource.with(own[len(l.own):]...).String(), true
		}
		if l.own.startsWith(own) {
			below = append(below, l.resource)
		}
	}
	if len(own) > len(templatePath) && own.startsWith(templatePath) && c.paths.PodTemplate != "" {
		return c.resourcePath(c.paths.PodTemplate).with(own[len(templatePath):]...).String(), true
	}
	if slices.Equal(own, templatePath) && c.paths.PodTemplate != "" {
		below = append(below, c.resourcePath(c.paths.PodTemplate))
	}
	return commonParent(below).String(), len(below) > 0
}

func commonParent(paths []path) (parent path) {
	for i, p := range paths {
		if i == 0 {
			parent = p
		}
		for !p.startsWith(parent) {
			parent = parent[:len(parent)-1]
		}
	}
	return parent
}

func (c *custom) IsPartial(container *yamldoc.Node) bool {
	return c.operatorDefines(container.Get("name").Text()) || !container.Get("image").Exists()
}

func (c *custom) UnsupportedFields(patch *yamldoc.Node) (fields []string) {
	if c.paths.PodTemplate == "" {
		fields = unlinked(patch, templatePath, append(slices.Clone(c.links), link{own: containersPath}), len(templatePath))
	}
	_, listsContainers := c.Locate(containersPath.String())
	for _, entry := range slices.Concat(patch.Get("spec", containers).Items(), patch.Get("spec", initContainers).Items()) {
		if name := entry.Get("name").Text(); c.operatorDefines(name) && entry.Get("$patch").Exists() {
			return append(fields, "$patch on the operator's container "+name)
		}
	}
	for _, entry := range patch.Get("spec", containers).Items() {
		switch name := entry.Get("name").Text(); {
		case c.paths.PodTemplate != "" || c.paths.MergesContainers:
		case c.operatorDefines(name) || name == merge.AllContainers:
			for _, field := range unlinked(entry, nil, append(slices.Clone(c.containerLinks), link{own: path{"name"}}), 0) {
				fields = append(fields, field+" in the container "+c.paths.MainContainer)
			}
		case !listsContainers:
			fields = append(fields, "the container "+name)
		}
	}
	return fields
}

// unlinked lists the fields at or below a node that no link holds, without their first skip keys.
func unlinked(node *yamldoc.Node, at path, links []link, skip int) (fields []string) {
	if slices.ContainsFunc(links, func(l link) bool { return at.startsWith(l.own) }) {
		return nil
	}
	if node.Type() != yamldoc.Map || !slices.ContainsFunc(links, func(l link) bool { return l.own.startsWith(at) }) {
		return []string{at[skip:].String()}
	}
	for _, field := range node.Fields() {
		fields = append(fields, unlinked(field, at.with(field.Key()), links, skip)...)
	}
	return fields
}

func (c *custom) KindObstacle(kind *release.Kind) string {
	if c.paths.Kind.Path == "" {
		return "it has no field that chooses the kind"
	}
	if c.paths.Kind.Values[kind.Name] == "" {
		return "it can only choose " + spelling.List(slices.Collect(maps.Keys(c.paths.Kind.Values)))
	}
	var set []string
	for _, excluded := range c.paths.Kind.Excludes[kind.Name] {
		if c.meets(excluded) {
			set = append(set, c.describe(excluded))
		}
	}
	if set != nil {
		return "the chart sets " + spelling.List(set)
	}
	return ""
}
