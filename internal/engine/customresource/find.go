// Package customresource finds the workloads inside custom resources. Each gets a
// stand-in that looks like a built-in workload, so that rules treat all alike.
package customresource

import (
	"maps"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Find adds the embedded workloads to the release, and returns the faults in `customWorkloads`.
func Find(r *release.Release, layers settings.Layers) (faults []finding.Finding) {
	kinds := map[string]bool{csvKind: true}
	addKind := func(key string) {
		kind, _, _ := strings.Cut(key, ".")
		kinds[kind] = true
	}
	for _, entry := range builtIn {
		addKind(entry.key)
	}
	for _, layer := range layers {
		for _, key := range slices.Sorted(maps.Keys(layer.CustomWorkloads)) {
			addKind(key)
			faults = append(faults, checkEntry(key, layer.CustomWorkloads[key], layer.At("customWorkloads", key))...)
		}
	}
	r.Parse(func(doc *yamldoc.Document) bool { return kinds[doc.Kind()] })
	for _, o := range r.Parsed() {
		if o.Hook != "" || !kinds[o.Kind()] || len(faults) > 0 {
			continue
		}
		if o.Kind() == csvKind && o.Group() == csvGroup {
			addCSVDeployments(r, o)
		} else if paths, ok := pathsFor(o, layers); ok {
			addCustomWorkload(r, o, paths)
		}
	}
	return faults
}

// pathsFor returns the table's entry for an object. The user's fields win over the built-in ones.
func pathsFor(o *release.Object, layers settings.Layers) (paths valuesschema.CustomWorkload, found bool) {
	group, version := release.SplitAPIVersion(o.APIVersion())
	keys := []string{o.Kind() + "." + version + "." + group, o.Kind() + "." + group}
	for _, key := range keys {
		if i := slices.IndexFunc(builtIn, func(entry builtInEntry) bool { return entry.key == key }); i >= 0 && !found {
			paths, found = builtIn[i].paths(), true
		}
	}
	for _, layer := range layers {
		for _, key := range slices.Backward(keys) {
			if _, ok := layer.CustomWorkloads[key]; ok && layer.Covers(o.Source) {
				paths, found = layer.CustomWorkloadOver(paths, key), true
			}
		}
	}
	return paths, found
}

func checkEntry(key string, entry valuesschema.CustomWorkload, origin settings.Origin) (faults []finding.Finding) {
	if !strings.Contains(key, ".") || strings.Contains(key, "/") {
		faults = append(faults, origin.Fault("is not Kind.group", "write it as in OpaCluster.opa.stackable.tech"))
	}
	names := []string{release.Deployment.Name, release.DaemonSet.Name, release.StatefulSet.Name}
	checkKinds := func(kinds []string, path ...string) {
		for _, kind := range kinds {
			if !slices.Contains(names, kind) {
				faults = append(faults, origin.Below(path...).Below(kind).Fault("is not a kind", spelling.Suggest(kind, names)))
			}
		}
	}
	checkKinds(slices.Sorted(maps.Keys(entry.Kind.Values)), "kind", "values")
	checkKinds(slices.Sorted(maps.Keys(entry.Kind.Excludes)), "kind", "excludes")
	checkKinds(slices.Sorted(maps.Keys(entry.Kind.Needs)), "kind", "needs")
	checkKinds(slices.Sorted(maps.Keys(entry.Strategy)), "strategy")
	isBuiltIn := slices.ContainsFunc(builtIn, func(b builtInEntry) bool { return b.key == key })
	if !isBuiltIn && entry.Selector == "" && len(entry.PodLabels) == 0 {
		faults = append(faults, origin.Fault("does not say which pods are the resource's", "add podLabels, or the path of its selector"))
	}
	return faults
}
