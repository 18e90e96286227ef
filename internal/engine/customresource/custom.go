package customresource

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// custom ties a custom resource to its stand-in.
type custom struct {
	paths             valuesschema.CustomWorkload
	resource, standIn *yamldoc.Node
	kind              *release.Kind // as rendered
	// links are for the stand-in's fields, and containerLinks for its main container's.
	links, containerLinks []link
	// placeholders name the containers that only the stand-in lists.
	placeholders []string
	// ports are those of the main container that only the stand-in lists.
	ports  []*yamldoc.Node
	before *yamldoc.Node // the stand-in until rules edit it
}

// link says that the resource holds one of the stand-in's fields.
type link struct {
	own, resource path
	// only limits the link to some kinds.
	only func(*release.Kind) bool
}

func (l link) appliesTo(kind *release.Kind) bool { return l.only == nil || l.only(kind) }

var (
	templatePath   = path{"spec", "template"}
	containersPath = listPath(containers)
)

func addCustomWorkload(r *release.Release, o *release.Object, paths valuesschema.CustomWorkload) {
	c := &custom{paths: paths, resource: o.Node}
	if c.kind = c.kindOf(o.Node); c.kind == nil {
		return // such as a collector in sidecar mode, which has no workload
	}
	definition := release.Definition{CustomResource: o, ControllerLabel: paths.ControllerLabel, FieldMap: c, KindNeeds: paths.Kind.Needs}
	if paths.Kind.Immutable {
		definition.ImmutableKind = c.kindOf
	}
	definition.RunsOnceReason = runsOnceReason(o)
	definition.Shards, _ = c.resourceValue(paths.Shards).Int()
	definition.OperatorLabels, definition.AmbiguousSelector = podLabels(paths.PodLabels, o)
	selector := yamldoc.NewMap().With("matchLabels", definition.OperatorLabels)
	if paths.Selector != "" {
		// A resource with a selector has whole pods, unless it borrows another workload's.
		if selector = c.resourceValue(paths.Selector); !selector.Exists() || !c.resourceValue(paths.PodTemplate).Exists() {
			return
		}
	}
	c.standIn = release.NewObject("apps/v1", c.kind.Name, o.Name(), o)
	c.standIn.Ensure("spec").With("selector", selector).With("template", c.resourceValue(paths.PodTemplate))
	c.linkFields()
	c.addOperatorContainers()
	c.standIn.Ensure(templatePath.with("spec")...)
	c.before = c.standIn.Clone()
	r.Embed(c.standIn, c.kind, definition)
}

func (c *custom) resourcePath(text string) path {
	if fromRoot, ok := strings.CutPrefix(text, "/"); ok {
		return parsePath(fromRoot)
	}
	return parsePath(cmp.Or(c.paths.Base, "spec") + "." + text)
}

func (c *custom) resourceValue(text string) *yamldoc.Node {
	value, _ := c.resourcePath(text).read(c.resource)
	return value
}

func (c *custom) kindOf(resource *yamldoc.Node) *release.Kind {
	value, _ := c.resourcePath(c.paths.Kind.Path).read(resource)
	written := value.Text()
	if written == "" {
		return release.KindNamed(cmp.Or(c.paths.Kind.Default, release.Deployment.Name))
	}
	for kind, value := range c.paths.Kind.Values {
		if strings.EqualFold(value, written) {
			return release.KindNamed(kind)
		}
	}
	return nil
}

// podLabels fills in the table's labels. It drops, and reports, those whose value cannot be known.
func podLabels(table map[string]string, o *release.Object) (labels map[string]string, ambiguous bool) {
	const maxValue = 63 // operators shorten a longer one, each in its own way
	labels = map[string]string{}
	for key, pattern := range table {
		value := strings.ReplaceAll(strings.ReplaceAll(pattern, "$(namespace)", o.Namespace()), "$(name)", o.Name())
		if len(value) > maxValue || o.Namespace() == "" && strings.Contains(pattern, "$(namespace)") {
			ambiguous = true
		} else {
			labels[key] = value
		}
	}
	return labels, ambiguous
}

func (c *custom) linkFields() {
	add := func(own, resource string, only func(*release.Kind) bool) {
		c.links = c.appendLink(c.links, c.standIn, parsePath(own), resource, only)
	}
	add("metadata.annotations", "/metadata.annotations", nil)
	add("spec.replicas", c.paths.Replicas, (*release.Kind).Replicated)
	add("spec."+release.InlineAutoscaler, c.paths.Autoscaler, (*release.Kind).Replicated)
	add("spec.volumeClaimTemplates", c.paths.VolumeClaimTemplates, nil)
	for _, name := range slices.Sorted(maps.Keys(c.paths.Strategy)) {
		kind := release.KindNamed(name)
		add("spec."+kind.StrategyKey, c.paths.Strategy[name], func(k *release.Kind) bool { return k == kind })
	}
	if slices.ContainsFunc(c.paths.KeepsOldPods, c.meets) {
		c.standIn.Ensure("spec", c.kind.StrategyKey, "rollingUpdate").With("maxSurge", "100%").With("maxUnavailable", 0)
	} else if c.resourceValue(c.paths.RollingUpdate).Exists() {
		for _, field := range c.kind.RollingUpdateFields {
			add("spec."+c.kind.StrategyKey+".rollingUpdate."+field, c.paths.RollingUpdate+"."+field, nil)
		}
	}
	const pdb = "spec." + release.InlinePDB
	add(pdb+".enabled", c.paths.PDB.Enabled, nil)
	add(pdb+".maxUnavailable", c.paths.PDB.MaxUnavailable, nil)
	add(pdb+".minAvailable", c.paths.PDB.MinAvailable, nil)
	add(pdb+".unhealthyPodEvictionPolicy", c.paths.PDB.UnhealthyPodEvictionPolicy, nil)
	for _, field := range slices.Sorted(maps.Keys(c.paths.PodFields)) {
		add("spec.template."+field, c.paths.PodFields[field], nil)
	}
}

// appendLink copies a field of the resource into root, and records the link.
func (c *custom) appendLink(links []link, root *yamldoc.Node, own path, resource string, only func(*release.Kind) bool) []link {
	// Where the resource's overrides have the field, they win in the operator, so edits go there.
	if resource == "" || root.Get(own...).Exists() && only == nil {
		return links
	}
	l := link{own, c.resourcePath(resource), only}
	value, agreed := l.resource.read(c.resource)
	// One edit cannot stand for maps or lists that differ from group to group.
	if !agreed && slices.ContainsFunc(l.resource.expand(c.resource), func(each path) bool { return c.resource.Get(each...).Len() > 0 }) {
		return links
	}
	if l.appliesTo(c.kind) {
		own.write(root, value)
	}
	return append(links, l)
}

func (c *custom) WriteBack() (kindWrittenOut bool) {
	if c.standIn.Equal(c.before) {
		return false
	}
	kind := release.KindNamed(c.standIn.Get("kind").Text())
	kindWrittenOut = kind == c.kind && c.paths.Kind.Required && !c.resourceValue(c.paths.Kind.Path).Exists()
	if kind != c.kind || kindWrittenOut {
		c.resourcePath(c.paths.Kind.Path).write(c.resource, yamldoc.From(c.paths.Kind.Values[kind.Name]))
	}
	// Each link takes its field out of both copies, so what is left is the pod template's own.
	after, before := c.standIn.Clone(), c.before.Clone()
	mainAfter, mainBefore := c.mainContainer(after), c.mainContainer(before)
	c.takeOperatorPorts(mainAfter)
	c.takeOperatorPorts(mainBefore)
	for _, l := range c.containerLinks {
		c.writeIfChanged(l.resource, l.own.take(mainBefore), l.own.take(mainAfter))
	}
	c.takePlaceholders(after)
	c.takePlaceholders(before)
	for _, l := range c.links {
		switch {
		case l.appliesTo(kind) && l.appliesTo(c.kind):
			c.writeIfChanged(l.resource, l.own.take(before), l.own.take(after))
		case l.appliesTo(kind):
			c.writeIfChanged(l.resource, nil, after.Get(l.own...))
		case l.appliesTo(c.kind):
			l.resource.write(c.resource, nil)
		}
	}
	if c.paths.PodTemplate != "" {
		before.Prune(templatePath.with("spec")...)
		after.Prune(templatePath.with("spec")...)
		c.writeIfChanged(c.resourcePath(c.paths.PodTemplate), before.Get(templatePath...), after.Get(templatePath...))
	}
	return kindWrittenOut
}

func (c *custom) writeIfChanged(to path, before, after *yamldoc.Node) {
	if !before.Equal(after) {
		to.write(c.resource, after)
	}
}
