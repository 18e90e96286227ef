package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

const workloadsKey = "workloads"

// How exactly a level picks its workloads. A higher rank wins.
const (
	rankTop = iota
	rankPattern
	rankName
	rankKindAndName
)

// Level is the top level of a layer, or one of its entries.
type Level struct {
	*valuesschema.Workload
	Origin Origin
	// NamesKind is true of an entry that picks workloads by their kind.
	NamesKind bool
	rank      int
}

// defaultsOnly returns the part of a level that reaches every kind of pod.
func (l Level) defaultsOnly() Level {
	l.Workload = &valuesschema.Workload{PodDefaults: l.PodDefaults, Skip: l.Skip}
	return l
}

// reachesInFull is false where a Job, a hook or the like takes only the level's podDefaults.
func (l Level) reachesInFull(subject *Subject) bool {
	return !subject.OverridesOnly || l.NamesKind && !subject.Hook
}

// Resolve returns the settings of each subject, in the same order. A subject
// matches by the kind that it is asked to become as well, as it would on a second pass.
func (ls Layers) Resolve(subjects []*Subject, namespace string) ([]*Resolved, []finding.Finding) {
	resolved, faults := ls.resolveOnce(subjects, namespace)
	again := false
	for i, subject := range subjects {
		if kind := resolved[i].Kind; kind != "" && !resolved[i].Skipped() && !slices.Contains(subject.Kinds, kind) {
			subject.Kinds, again = slices.Insert(subject.Kinds, 0, kind), true
		}
	}
	if again && slices.ContainsFunc(ls, (*Layer).picksByKind) {
		return ls.resolveOnce(subjects, namespace)
	}
	return resolved, faults
}

func (l *Layer) picksByKind() bool {
	for key, entry := range l.Workloads {
		if entry.Match.Kind != "" || strings.Contains(key, "/") {
			return true
		}
	}
	return false
}

func (ls Layers) resolveOnce(subjects []*Subject, namespace string) ([]*Resolved, []finding.Finding) {
	r := resolver{subjects: subjects, namespace: namespace, byName: map[string][]int{}, levels: make([][]Level, len(subjects))}
	for i, subject := range subjects {
		r.byName[subject.Name] = append(r.byName[subject.Name], i)
	}
	for _, layer := range ls {
		r.addLayer(layer)
	}
	resolved := make([]*Resolved, len(subjects))
	for i, levels := range r.levels {
		resolved[i] = combine(levels)
	}
	return resolved, r.faults
}

type resolver struct {
	subjects  []*Subject
	namespace string // the release's, if known
	byName    map[string][]int
	levels    [][]Level // for each subject, weakest first
	faults    []finding.Finding
}

func (r *resolver) addLayer(layer *Layer) {
	var covered []int
	for i, subject := range r.subjects {
		if layer.Covers(subject.Source) {
			covered = append(covered, i)
		}
	}
	entries, forEveryPod := r.matchEntries(layer, covered), Level{Workload: &layer.Workload, Origin: layer.At()}.defaultsOnly()
	for _, i := range covered {
		if r.subjects[i].OverridesOnly {
			r.addOverrides(i, forEveryPod, entries[i])
		}
	}
	covered = slices.DeleteFunc(covered, func(i int) bool { return r.subjects[i].OverridesOnly })
	r.faults = append(r.faults, checkGlob(layer.Service.Name, layer.At("service", "name"))...)

	forAll := layer.Workload
	forAll.Kind, forAll.HandoverFrom, forAll.Replicas = "", "", nil
	for _, i := range covered {
		r.levels[i] = append(append(r.levels[i], Level{Workload: &forAll, Origin: layer.At(), rank: rankTop}), entries[i]...)
	}
	if only, ok := r.onlyCandidate(layer, covered); ok {
		r.levels[only][len(r.levels[only])-1-len(entries[only])].Workload = &layer.Workload
	}
}

func (r *resolver) addOverrides(i int, top Level, entries []Level) {
	subject, levels := r.subjects[i], append([]Level{top}, entries...)
	skipped := combine(levels).Skipped()
	for _, level := range levels {
		rest := *level.Workload
		if rest.PodTemplate, rest.PodTemplateTpl, rest.PodDefaults, rest.Skip = nil, "", nil, nil; !reflect.ValueOf(rest).IsZero() {
			r.faults = append(r.faults, level.Origin.Fault(subject.String()+" takes only podTemplate, podTemplateTpl, podDefaults and skip", "remove the other settings; patches reach its other fields"))
		}
		// A skip that is meant for all does not undo an entry that names the kind.
		if level.reachesInFull(subject) || !skipped {
			r.levels[i] = append(r.levels[i], level)
		}
	}
}

// matchEntries returns the entries under `workloads` that pick each subject, weakest first.
func (r *resolver) matchEntries(layer *Layer, covered []int) map[int][]Level {
	matched := map[int][]Level{}
	// Helm 3 hides the hooks, so they must not sway what else matches.
	regular := slices.DeleteFunc(slices.Clone(r.subjects), func(s *Subject) bool { return s.Hook })
	for _, key := range sortedKeys(layer.Workloads) {
		entry, origin := layer.Workloads[key], layer.At(workloadsKey, key)
		matcher, faults := keyMatcher(key, origin)
		rank := rankPattern
		switch {
		case entry.Match != valuesschema.Target{}:
			matcher, faults = NewMatcher(entry.Match, origin.Below("match"))
			matcher.SetRelease(r.namespace, regular)
		case matcher.Name != "" && matcher.kind != nil:
			rank = rankKindAndName
		case matcher.Name != "":
			rank = rankName
		}
		r.faults = append(append(r.faults, faults...), checkGlob(entry.Service.Name, origin.Below("service", "name"))...)
		pool, found := covered, len(faults) > 0
		if matcher.Name != "" {
			pool = r.byName[matcher.Name]
		}
		level := Level{&entry.Workload, origin, matcher.kind != nil, rank}
		defaults := level.defaultsOnly()
		for _, i := range pool {
			switch subject := r.subjects[i]; {
			case len(faults) > 0 || !layer.Covers(subject.Source) || !matcher.Matches(subject):
			case level.reachesInFull(subject):
				matched[i], found = append(matched[i], level), true
			case entry.PodDefaults != nil || entry.Skip != nil:
				matched[i], found = append(matched[i], defaults), found || reflect.DeepEqual(level.Workload, defaults.Workload)
			}
		}
		if !found && !entry.Optional {
			r.faults = append(r.faults, origin.Fault("matches no workload", r.suggestWorkload(key, covered)))
		}
	}
	for _, i := range covered {
		slices.SortStableFunc(matched[i], func(a, b Level) int { return a.rank - b.rank })
		r.faults = append(r.faults, conflicts(r.subjects[i], matched[i])...)
	}
	return matched
}

func (r *resolver) suggestWorkload(key string, covered []int) string {
	// Each suggestion reads every name, and this many misses have one cause.
	const mostSuggestions = 20
	if len(r.faults) >= mostSuggestions {
		return "check the name"
	}
	var names, full []string
	for _, i := range covered {
		if r.subjects[i].Hook && (r.subjects[i].Name == key || r.subjects[i].String() == key) {
			return "it is a hook, which takes only podDefaults and skip; a patch reaches its other fields"
		} else if r.subjects[i].Hook {
			continue
		}
		if r.subjects[i].OverridesOnly && r.subjects[i].Name == key {
			return "write its kind too: " + r.subjects[i].String()
		}
		names, full = append(names, r.subjects[i].Name), append(full, r.subjects[i].String())
	}
	if len(names) == 0 {
		return "the release has none, so remove it, or give it optional: true"
	}
	if strings.Contains(key, "/") || spelling.Nearest(key, names) == key {
		names = full
	}
	if nearest := spelling.Nearest(key, names); nearest != "" {
		return fmt.Sprintf("did you mean %q? The release has %s", nearest, spelling.List(full))
	}
	return "the release has " + spelling.List(full)
}

// onlyCandidate finds the workload that kind, handoverFrom and replicas mean at the top level.
func (r *resolver) onlyCandidate(layer *Layer, covered []int) (int, bool) {
	var key, value string
	switch {
	case layer.Kind != "":
		key, value = "kind", layer.Kind
	case layer.HandoverFrom != "":
		key, value = "handoverFrom", layer.HandoverFrom
	case layer.Replicas != nil:
		key, value = "replicas", fmt.Sprint(*layer.Replicas)
	default:
		return 0, false
	}
	candidates := slices.DeleteFunc(slices.Clone(covered), func(i int) bool { return combine(r.levels[i]).Skipped() })
	if len(candidates) == 0 && len(covered) > 0 {
		return 0, false
	}
	if slices.ContainsFunc(candidates, func(i int) bool { return r.subjects[i].Primary }) {
		candidates = slices.DeleteFunc(candidates, func(i int) bool { return !r.subjects[i].Primary })
	}
	switch len(candidates) {
	case 0:
		r.faults = append(r.faults, layer.At(key).Fault("needs a workload, and the release has none", "remove it, or check that the chart's values enable one"))
	case 1:
		return candidates[0], true
	default:
		var names []string
		for _, i := range candidates {
			names = append(names, r.subjects[i].String())
		}
		example := strings.ReplaceAll(r.subjects[candidates[0]].Name, ".", `\.`)
		r.faults = append(r.faults, layer.At(key).Fault("could mean any of "+spelling.List(names),
			fmt.Sprintf("name the workload: --set reshape.workloads.%s.%s=%s", example, key, value)))
	}
	return 0, false
}
