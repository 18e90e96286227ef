package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/podtpl"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// override is one podTemplate or podDefaults, or one rendering of a podTemplateTpl, that fits the pod's schema.
type override struct {
	patch  *yamldoc.Node
	origin settings.Origin
}

// overridePods merges the podTemplate settings into each pod, the weakest first. podDefaults then fill what is left.
func overridePods(c *ruleContext) {
	fixed := map[string]*yamldoc.Node{} // by origin; nil where it has faults
	var templates podtpl.Cache
	read := func(value map[string]any, origin settings.Origin, check func(*yamldoc.Node) []merge.Fault) override {
		patch, seen := fixed[origin.ID()]
		if !seen {
			patch = checkedOverride(c, yamldoc.From(value), origin, check)
			fixed[origin.ID()] = patch
		}
		return override{patch, origin}
	}
	defaulter := podDefaulter{ruleContext: c}
	for _, w := range editedWorkloads(c) {
		var overrides, defaults []override
		for _, level := range w.Overrides {
			if level.PodTemplate != nil {
				overrides = append(overrides, read(level.PodTemplate, level.Origin.Below("podTemplate"), checkPodTemplate))
			}
			if level.PodDefaults != nil {
				defaults = append(defaults, read(level.PodDefaults, level.Origin.Below("podDefaults"), merge.CheckDefaults))
			}
			if level.PodTemplateTpl != "" {
				origin := level.Origin.Below("podTemplateTpl")
				overrides = append(overrides, override{renderOverride(c, &templates, level.Workload, w, origin), origin})
			}
		}
		if overrides = filter(overrides, func(o override) bool { return o.patch.Exists() }); len(overrides) > 0 {
			overridePod(c, w, overrides)
		}
		defaulter.fill(w, defaults, overrides)
	}
}

func renderOverride(c *ruleContext, templates *podtpl.Cache, level *valuesschema.Workload, w *release.Workload, origin settings.Origin) *yamldoc.Node {
	patch, err := templates.Render(level.PodTemplateTpl, podtpl.Workload{
		Name: w.Name(), Namespace: w.Namespace(), Kind: wantedKind(w).Name, Labels: w.Node.Get("metadata", "labels"), Pod: w.Template(),
	})
	if err != nil {
		c.fault(origin, err.Error(), "it is a Go template of YAML, with .Name, .Namespace, .Kind, .Labels, .Pod and sprig's repeatable functions")
		return nil
	}
	return checkedOverride(c, patch, origin, checkPodTemplate)
}

func checkPodTemplate(patch *yamldoc.Node) []merge.Fault {
	return merge.Check(patch, kubeschema.PodTemplate)
}

func checkedOverride(c *ruleContext, patch *yamldoc.Node, origin settings.Origin, check func(*yamldoc.Node) []merge.Fault) *yamldoc.Node {
	if mergeFaults(c, origin, "", check(patch)) {
		return nil
	}
	return patch
}

func mergeFaults(c *ruleContext, origin settings.Origin, where string, faults []merge.Fault) bool {
	for _, fault := range faults {
		c.fault(origin.Below(fault.Path...), where+fault.Problem, fault.Remedy)
	}
	return len(faults) > 0
}

func overridePod(c *ruleContext, w *release.Workload, overrides []override) {
	template := w.Template()
	selected, ownLabels, before := w.Selector().Matches(w), ownPodLabels(w), containerNames(w)
	merger := w.Merger()
	overrides = filter(overrides, func(o override) bool { return supportsOverride(c, w, o) })
	for _, o := range overrides {
		merge.AddSidecars(template, o.patch)
	}
	for _, o := range overrides {
		changed, faults := merger.Merge(template, o.patch, kubeschema.PodTemplate)
		if mergeFaults(c, o.origin, "in "+w.String()+", ", faults) {
			return
		}
		for _, label := range ownLabels {
			template.Ensure("metadata", "labels").Set(label.Key(), label)
		}
		completeProbes(c, w, o.origin)
		w.LabelsChanged()
		if selected && !w.Selector().Matches(w) {
			c.fault(o.origin.Below("metadata", "labels"), "would take the pods out of the selector of "+w.String(), "leave the selector's labels as they are: "+selectorKeys(w))
			return
		}
		if w.PodSpec().Get("containers").Len() == 0 && !w.IsPartial(nil) {
			c.fault(o.origin, "would leave "+w.String()+" no container", "keep at least one")
			return
		}
		if changed {
			c.report(finding.PodOverridden, w, w.PodField(), o.origin)
		}
	}
	// The record lets a second pass tell a container that is already gone from a mistyped name.
	after := containerNames(w)
	if gone := filter(before, func(name string) bool { return !slices.Contains(after, name) }); len(gone) > 0 {
		w.Node.Ensure("metadata", "annotations").Set(release.RemovedContainersAnnotation, strings.Trim(strings.Join(slices.Concat(merger.Removed, gone), ","), ","))
		c.report(finding.PodOverridden, w, "metadata.annotations", "a record of the containers removed")
	}
}

// supportsOverride reports whether the workload has a place for all that an override sets.
func supportsOverride(c *ruleContext, w *release.Workload, o override) bool {
	if unsupported := w.UnsupportedFields(o.patch); len(unsupported) > 0 {
		c.decline(o.origin, fmt.Sprintf("%s has no field for %s", w, spelling.List(unsupported)), "remove that part, or name the field under reshape.customWorkloads")
		return false
	}
	c.take(o.origin)
	return true
}

var probes = []string{"readinessProbe", "startupProbe", "livenessProbe"}

// completeProbes gives a probe that has only timings the handler of the container's liveness probe.
func completeProbes(c *ruleContext, w *release.Workload, origin settings.Origin) {
	handlerOf := func(probe *yamldoc.Node) []*yamldoc.Node {
		return filter(probe.Fields(), func(field *yamldoc.Node) bool {
			return field.Exists() && slices.Contains(merge.ProbeHandlers, field.Key())
		})
	}
	for _, container := range w.Containers() {
		name := container.Get("name").Text()
		for _, key := range probes {
			probe := container.Get(key)
			if probe.Len() == 0 || len(handlerOf(probe)) > 0 || w.IsPartial(container) {
				continue
			}
			if handler := handlerOf(container.Get("livenessProbe")); len(handler) > 0 {
				probe.SetBefore(probe.Fields()[0].Key(), handler[0].Key(), handler[0])
			} else {
				c.fault(origin, fmt.Sprintf("the %s of container %s in %s has no handler, and no liveness probe to take one from", key, name, w),
					"add one of "+spelling.List(merge.ProbeHandlers))
			}
		}
	}
}

// ownPodLabels returns those that an earlier pass wrote, which selectors now rely on.
func ownPodLabels(w *release.Workload) []*yamldoc.Node {
	return filter(w.Template().Get("metadata", "labels").Clone().Fields(), func(label *yamldoc.Node) bool {
		return label.Key() == release.KindLabel || label.Key() == release.WorkloadLabel
	})
}

func containerNames(w *release.Workload) (names []string) {
	for _, container := range w.Containers() {
		names = append(names, container.Get("name").Text())
	}
	return names
}

func selectorKeys(w *release.Workload) string {
	var keys []string
	for _, requirement := range w.Selector().Requirements() {
		keys = append(keys, requirement.Key)
	}
	return spelling.List(keys)
}
