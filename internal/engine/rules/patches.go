package rules

import (
	"regexp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// A patch meets each object once, as early as its target matches: as the chart
// rendered it, after conversion, or after a rule added it. So the rules see
// patched pods, and a patch can still reach what they make.
type patch struct {
	*merge.Patch
	layer   *settings.Layer
	origin  settings.Origin
	target  valuesschema.Target
	matcher *settings.Matcher
	done    map[*release.Object]bool
}

// PatchRendered applies the patches to the chart's own objects. It comes before
// workloads are listed, since a patch may rename or remove one.
func (p *Pass) PatchRendered() {
	for _, layer := range p.Layers {
		for i, entry := range layer.Patches {
			if entry != (valuesschema.Patch{}) {
				p.compilePatch(layer, layer.At("patches", item(i)), entry)
			}
		}
	}
	if len(p.patches) == 0 {
		return
	}
	byKind := map[string][]*patch{}
	p.Parse(func(doc *yamldoc.Document) bool {
		patches, known := byKind[doc.Kind()]
		if !known {
			patches = filter(p.patches, func(pt *patch) bool { return pt.matcher.MatchesKind(doc.Kind()) })
			byKind[doc.Kind()] = patches
		}
		// For a few patches, a search for the name is cheaper than parsing every dashboard.
		const few = 16
		return len(patches) > few || slices.ContainsFunc(patches, func(pt *patch) bool { return doc.Mentions(pt.matcher.Name) })
	})
	p.applyPatches(p.Parsed(), false)
}

func (p *Pass) compilePatch(layer *settings.Layer, origin settings.Origin, entry valuesschema.Patch) {
	parsed, err := merge.ParsePatches(entry.Patch)
	if err != nil {
		p.fault(origin.Below("patch"), err.Error(), "write a list of JSON 6902 operations, or part of an object")
	}
	for _, one := range parsed {
		target := entry.Target
		if target == (valuesschema.Target{}) {
			metadata := one.Body.Get("metadata")
			target.Kind, target.Name = one.Body.Get("kind").Text(), regexp.QuoteMeta(metadata.Get("name").Text())
			target.Namespace = metadata.Get("namespace").Text()
			if target.Kind == "" || target.Name == "" {
				p.fault(origin, "does not say what to patch", "add a target, or kind and metadata.name in the patch")
				continue
			}
		}
		matcher, faults := settings.NewMatcher(target, origin.Below("target"))
		if p.Findings = append(p.Findings, faults...); len(faults) == 0 {
			p.patches = append(p.patches, &patch{one, layer, origin, target, matcher, map[*release.Object]bool{}})
		}
	}
}

func patchConverted(p *Pass) {
	var objects []*release.Object
	for _, w := range p.switched {
		if w.Host == nil {
			objects = append(objects, w.Object)
		}
	}
	p.applyPatches(objects, true)
}

func patchAdded(p *Pass) {
	if len(p.patches) == 0 {
		return
	}
	objects := p.Parsed()
	p.applyPatches(filter(objects, (*release.Object).Added), false)
	for _, pt := range p.patches {
		if len(pt.done) > 0 {
			continue
		}
		var names []string
		for _, o := range filter(objects, func(o *release.Object) bool { return pt.matcher.MatchesKind(o.Kind()) }) {
			names = append(names, o.Name())
		}
		remedy := "check its target against `helm template`; Helm 3 shows a post-renderer no hooks"
		if nearest := spelling.Nearest(pt.target.Name, names); nearest != "" && nearest != pt.target.Name {
			remedy = spelling.Suggest(pt.target.Name, names)
		}
		p.fault(pt.origin, "matches no object", remedy)
	}
}

func (p *Pass) applyPatches(objects []*release.Object, converted bool) {
	if len(p.patches) == 0 {
		return
	}
	names := release.ByName(objects)
	for _, pt := range p.patches {
		candidates := objects
		if pt.matcher.Name != "" {
			candidates = names.All(pt.matcher.Name, "")
		}
		for _, o := range candidates {
			// Only Helm 4 shows hooks, so a broad target must not reach them.
			if pt.done[o] || o.Removed() || o.Hook != "" && pt.target.Name == "" || !pt.layer.Covers(o.Source) || !pt.matcher.Matches(o.Subject()) {
				continue
			}
			pt.done[o] = true
			p.applyPatch(pt, o, converted)
		}
	}
}

func (p *Pass) applyPatch(pt *patch, o *release.Object, converted bool) {
	name, kind := o.String(), o.Kind()
	changed, faults := true, []merge.Fault(nil)
	if pt.DeletesObject() {
		p.Remove(o)
	} else {
		changed, faults = pt.Apply(o.Node, o.APIVersion(), kind)
	}
	switch {
	case p.mergeFaults(pt.origin.Below("patch"), "in "+name+", ", faults):
	case converted && (o.Removed() || o.Kind() != kind):
		p.fault(pt.origin, "removes "+name+" or changes its kind, which the kind setting has chosen", "keep either the patch or the setting")
	case changed:
		p.Findings = append(p.Findings, finding.Patched.New(name, "", "", pt.origin))
	}
}
