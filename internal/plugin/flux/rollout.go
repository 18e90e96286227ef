package flux

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Switch is a workload that changes its kind.
type Switch struct {
	Name, From, To string
	Step           Step
}

// Step is what one commit does towards a switch.
type Step string

// The steps.
const (
	// Abrupt makes Helm delete the old workload before a new pod is ready.
	Abrupt Step = "abrupt"
	// Overlap renders both kinds, and Retire then drops one.
	Overlap Step = "overlap"
	Retire  Step = "retire"
)

// Switches compares the kinds with those that an earlier export runs.
func (e *Export) Switches(earlier []PostRenderer) (switches []Switch) {
	ran := kindsByName(earlier)
	for _, c := range e.changes {
		if kind := release.KindNamed(c.from.Kind()); kind == nil || !kind.Reshapable() || c.from.Hook != "" || len(c.into) == 0 {
			continue
		}
		name := c.from.Name()
		old := ran[name][c.from.Kind()]
		for kind, kinds := range ran[name] { // The chart's own values may have switched the kind.
			if old == nil && !slices.ContainsFunc(e.changes, func(other *change) bool { return other.from.String() == kind+"/"+name }) {
				old = kinds
			}
		}
		if old == nil {
			old = []string{c.from.Kind()}
		}
		// A handover's old workload comes first.
		switch first, last := c.into[0].Kind(), c.into[len(c.into)-1].Kind(); {
		case !slices.Contains(old, first) && !slices.Contains(old, last):
			switches = append(switches, Switch{name, old[0], last, Abrupt})
		case first != last:
			switches = append(switches, Switch{name, first, last, Overlap})
		case old[0] != last:
			switches = append(switches, Switch{name, old[0], last, Retire})
		}
	}
	return switches
}

// kindsByName reads an export's summaries: for each name and the kind that the chart rendered, the kinds that it became.
func kindsByName(export []PostRenderer) map[string]map[string][]string {
	kinds := map[string]map[string][]string{}
	for _, renderer := range export {
		for _, patch := range renderer.Kustomize.Patches {
			summary, _, _ := strings.Cut(strings.TrimPrefix(patch.Patch, exportComment), "\n")
			from, into, _ := strings.Cut(summary, becomes)
			chartKind, name, _ := strings.Cut(from, "/")
			for object := range strings.SplitSeq(into, ", ") {
				kind, _, _ := strings.Cut(object, "/")
				if known := release.KindNamed(kind); known == nil || !known.Reshapable() {
					continue
				}
				if kinds[name] == nil {
					kinds[name] = map[string][]string{}
				}
				kinds[name][chartKind] = append(kinds[name][chartKind], kind)
			}
		}
	}
	return kinds
}

// Restarts names the workloads whose pod template this export makes differ from what an earlier one, or none, gives.
func (e *Export) Restarts(earlier []PostRenderer) (names []string) {
	before, err := Apply(e.manifests, earlier...)
	if err != nil { // The chart has changed under it, so nothing here shows what runs.
		return nil
	}
	running := overlap.Index(release.ReadStored(before, "-"))
	for _, w := range release.ReadStored(e.reshaped, "-").Workloads {
		if old := running[overlap.IDOf(w.Object)]; old != nil && w.Kind.Reshapable() && !old.Spec().Get("template").Equal(w.Template()) {
			names = append(names, w.String())
		}
	}
	return names
}
