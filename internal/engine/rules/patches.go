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
	layer    *settings.Layer
	origin   settings.Origin
	target   valuesschema.Target
	matcher  *settings.Matcher
	optional bool
	done     map[*release.Object]bool
}

// patchRendered applies the patches to the chart's own objects. It comes before
// workloads are listed, since a patch may rename or remove one.
func patchRendered(c *ruleContext) {
	for _, layer := range c.settings {
		for i, entry := range layer.Patches {
			if entry != (valuesschema.Patch{}) {
				compilePatch(c, layer, layer.At("patches", item(i)), entry)
			}
		}
	}
	if len(c.patches) == 0 {
		return
	}
	byKind := map[string][]*patch{}
	c.release.Parse(func(doc *yamldoc.Document) bool {
		patches, known := byKind[doc.Kind()]
		if !known {
			patches = filter(c.patches, func(pt *patch) bool { return pt.matcher.MatchesKind(doc.Kind()) })
			byKind[doc.Kind()] = patches
		}
		// For a few patches, a search for the name is cheaper than parsing every dashboard.
		const few = 16
		return len(patches) > few || slices.ContainsFunc(patches, func(pt *patch) bool { return doc.Mentions(pt.matcher.Name) })
	})
	var subjects []*settings.Subject
	for _, o := range c.release.Parsed() {
		subjects = append(subjects, o.Subject())
	}
	for _, pt := range c.patches {
		pt.matcher.SetRelease(c.cluster.Namespace, subjects)
	}
	applyPatches(c, c.release.Parsed(), false)
}

func compilePatch(c *ruleContext, layer *settings.Layer, origin settings.Origin, entry valuesschema.Patch) {
	parsed, err := merge.ParsePatches(entry.Patch)
	if err != nil {
		c.fault(origin.Below("patch"), err.Error(), "write a list of JSON 6902 operations, or part of an object")
	}
	for _, one := range parsed {
		target := entry.Target
		if target == (valuesschema.Target{}) {
			metadata := one.Body.Get("metadata")
			target.Kind, target.Name = one.Body.Get("kind").Text(), regexp.QuoteMeta(metadata.Get("name").Text())
			target.Namespace = metadata.Get("namespace").Text()
			if target.Kind == "" || target.Name == "" {
				c.fault(origin, "does not say what to patch", "add a target, or kind and metadata.name in the patch")
				continue
			}
		}
		matcher, faults := settings.NewMatcher(target, origin.Below("target"))
		if c.findings.Add(faults...); len(faults) == 0 {
			c.patches = append(c.patches, &patch{one, layer, origin, target, matcher, entry.Optional, map[*release.Object]bool{}})
		}
	}
}

func patchConverted(c *ruleContext) {
	var objects []*release.Object
	for _, w := range filter(c.converted, (*release.Workload).AppliedByHelm) {
		objects = append(objects, w.Object)
	}
	applyPatches(c, objects, true)
}

func patchAdded(c *ruleContext) {
	if len(c.patches) == 0 {
		return
	}
	objects := c.release.Parsed()
	applyPatches(c, filter(objects, (*release.Object).Added), false)
	for _, pt := range c.patches {
		if len(pt.done) > 0 || pt.optional || pt.matcher.MatchesKind("Secret") && c.release.HidesSecrets() {
			continue
		}
		var names []string
		for _, o := range filter(objects, func(o *release.Object) bool { return pt.matcher.MatchesKind(o.Kind()) }) {
			names = append(names, o.Name())
		}
		remedy := "check its target against `helm template`; Helm 3 shows a post-renderer no hooks"
		if nearest := spelling.Nearest(pt.target.Name, names); nearest != "" && nearest != pt.target.Name {
			remedy = spelling.Suggest(pt.target.Name, names)
		} else if pt.target.Namespace != "" {
			remedy = "if it is meant for objects that name no namespace, remove its own; else " + remedy
		}
		c.fault(pt.origin, "matches no object", remedy)
	}
}

func applyPatches(c *ruleContext, objects []*release.Object, converted bool) {
	if len(c.patches) == 0 {
		return
	}
	names := release.ByName(objects)
	for _, pt := range c.patches {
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
			applyPatch(c, pt, o, converted)
		}
	}
}

func applyPatch(c *ruleContext, pt *patch, o *release.Object, converted bool) {
	name, kind := o.String(), o.Kind()
	changed, faults := true, []merge.Fault(nil)
	if pt.DeletesObject() {
		c.release.Remove(o)
	} else {
		changed, faults = pt.Apply(o.Node, o.APIVersion(), kind)
	}
	switch {
	case mergeFaults(c, pt.origin.Below("patch"), "in "+name+", ", faults):
	case converted && (o.Removed() || o.Kind() != kind):
		c.fault(pt.origin, "removes "+name+" or changes its kind, which the kind setting has chosen", "keep either the patch or the setting")
	case changed:
		c.findings.Add(finding.Patched.New(name, "", "", pt.origin))
	}
}
