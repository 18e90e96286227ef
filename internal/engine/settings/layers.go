package settings

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Carrier is the document in which the subchart renders its settings.
type Carrier struct {
	Source string // the template that rendered it
	Values string // JSON, shaped like a values file
}

// Layer is the settings for one part of the release.
type Layer struct {
	*valuesschema.Settings
	// scope is the path of a subchart with a final slash, or "" for the whole release.
	scope   string
	tree    map[string]any
	sources []source
	// carried is true if the subchart rendered some of it.
	carried bool
}

// Layers holds the innermost subchart's settings first, and the whole release's last. Later ones win.
type Layers []*Layer

// Load merges the routes by which settings arrive. The values win over the
// root chart's carrier, and within each, `reshape` wins over `global.reshape`.
func Load(values Values, carriers []Carrier) (Layers, []finding.Finding) {
	faults := slices.Concat(values.faults, values.misspelledKeys())
	whole := &Layer{}
	byScope := map[string]*Layer{"": whole}
	layers := Layers{whole}
	var globals map[string]any
	for _, carrier := range slices.SortedFunc(slices.Values(carriers), func(a, b Carrier) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Values, b.Values))
	}) {
		from := source{name: cmp.Or(carrier.Source, "the carrier")}
		if err := json.Unmarshal([]byte(carrier.Values), &from.tree); err != nil {
			faults = append(faults, finding.BadInput.Fault(from.name, "values", "is not a JSON object: "+err.Error(), "use the reshape subchart that came with this version"))
			continue
		}
		scope := scopeOf(carrier.Source)
		if byScope[scope] == nil {
			byScope[scope] = &Layer{scope: scope}
			layers = append(layers, byScope[scope])
		}
		own, global := Values{Tree: from.tree}.own()
		globals = Merge(globals, global)
		byScope[scope].add(own, from)
		byScope[scope].carried = true
		if scope != "" && global != nil {
			whole.sources = slices.Insert(whole.sources, 0, source{name: from.name, tree: global})
		}
	}
	whole.tree = Merge(globals, whole.tree)
	own, global := values.own()
	whole.add(Merge(global, own), values.sources...)

	slices.SortStableFunc(layers, func(a, b *Layer) int { return cmp.Compare(len(b.scope), len(a.scope)) })
	for _, layer := range layers {
		var mistakes []valuesschema.Fault
		layer.Settings, mistakes = valuesschema.Decode(layer.tree[Key])
		for _, mistake := range mistakes {
			faults = append(faults, Origin{layer, mistake.Path}.Fault(mistake.Problem, mistake.Remedy))
		}
	}
	return layers, faults
}

func (l *Layer) add(tree map[string]any, from ...source) {
	l.tree = Merge(l.tree, tree)
	l.sources = append(l.sources, from...)
}

// scopeOf gives the chart that a carrier speaks for: app/charts/db/charts/reshape/templates/x.yaml
// speaks for app/charts/db/. The root chart's carrier speaks for everything.
func scopeOf(source string) string {
	const subcharts = "/charts/"
	parent := source[:max(0, strings.LastIndex(source, subcharts))]
	if !strings.Contains(parent, subcharts) {
		return ""
	}
	return parent + "/"
}

// Covers reports whether the layer speaks for objects from a template.
func (l *Layer) Covers(source string) bool { return strings.HasPrefix(source, l.scope) }

// IsolateTests returns the setting for objects from a template, or nil.
func (ls Layers) IsolateTests(source string) *bool {
	for _, layer := range slices.Backward(ls) {
		if layer.Tests.Isolate != nil && layer.Covers(source) {
			return layer.Tests.Isolate
		}
	}
	return nil
}

// Guard returns the setting, or nil.
func (ls Layers) Guard() (guard *bool) {
	for _, layer := range ls {
		guard = cmp.Or(layer.Guard, guard)
	}
	return guard
}

// HasPodDefaults reports whether any are given, at the top level or in an entry.
func (ls Layers) HasPodDefaults() bool {
	for _, layer := range ls {
		for _, entry := range layer.Workloads {
			if entry.PodDefaults != nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(ls, func(layer *Layer) bool { return layer.PodDefaults != nil })
}

// HasCarrier reports whether the release cannot be applied without the post-renderer.
func (ls Layers) HasCarrier() bool {
	return slices.ContainsFunc(ls, func(layer *Layer) bool { return layer.carried })
}

// Allows reports whether the top-level settings accept a finding about objects from a template.
func (ls Layers) Allows(id, source string) bool {
	return slices.ContainsFunc(ls, func(layer *Layer) bool {
		return layer.Covers(source) && slices.Contains(layer.Allow, valuesschema.FindingID(id))
	})
}

// Origin is where in the settings something was written.
type Origin struct {
	layer *Layer
	path  []string
}

// At returns the origin of a path below the settings' key.
func (l *Layer) At(path ...string) Origin { return Origin{l, path} }

func (o Origin) Below(path ...string) Origin { return Origin{o.layer, slices.Concat(o.path, path)} }

// PerWorkload reports whether it is in an entry under `workloads`, and so not meant for all.
func (o Origin) PerWorkload() bool { return len(o.path) > 0 && o.path[0] == workloadsKey }

// Optional reports whether it is in an entry that need not apply to anything.
func (o Origin) Optional() bool { return o.PerWorkload() && o.layer.Workloads[o.path[1]].Optional }

// ID is equal for equal origins.
func (o Origin) ID() string { return o.layer.scope + o.String() }

// String gives the path, as in reshape.pdb.enabled.
func (o Origin) String() string { return yamldoc.JoinPath(append([]string{Key}, o.path...)...) }

// Fault reports a mistake there, with the file and line where they are known.
func (o Origin) Fault(problem, remedy string) finding.Finding {
	where := ""
	for path := o.path; where == ""; path = path[:len(path)-1] {
		if where = place(o.layer.sources, path); len(path) == 0 {
			break
		}
	}
	return finding.BadSetting.Fault(where, o.String(), problem, remedy)
}
