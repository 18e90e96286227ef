package settings

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Resolved is the settings that hold for one workload. Pod overrides do not
// replace each other but apply in turn, so they are read from Levels.
type Resolved struct {
	valuesschema.Workload
	Levels []Level // weakest first
}

func (r *Resolved) Skipped() bool { return r.Skip != nil && *r.Skip }

func (r *Resolved) Allows(id string) bool {
	return slices.Contains(r.Allow, valuesschema.FindingID(id))
}

// Origin returns where a setting such as "pdb" was last given, if it was.
func (r *Resolved) Origin(key string) (Origin, bool) {
	for _, level := range slices.Backward(r.Levels) {
		for _, leaf := range leaves() {
			if leaf.path[0] == key && !leaf.in(level.Workload).IsZero() {
				return level.Origin.Below(key), true
			}
		}
	}
	return Origin{}, false
}

// leaf is one setting that has no settings below it.
type leaf struct {
	path  []string
	index []int
}

func (l leaf) in(w *valuesschema.Workload) reflect.Value {
	return reflect.ValueOf(w).Elem().FieldByIndex(l.index)
}

var leaves = sync.OnceValue(func() []leaf { return leavesOf(reflect.TypeFor[valuesschema.Workload](), leaf{}) })

func leavesOf(group reflect.Type, parent leaf) (all []leaf) {
	for _, field := range valuesschema.Fields(group) {
		child := leaf{append(slices.Clone(parent.path), field.Key), slices.Concat(parent.index, field.Index)}
		if t := group.FieldByIndex(field.Index).Type; t.Kind() == reflect.Struct {
			all = append(all, leavesOf(t, child)...)
		} else {
			all = append(all, child)
		}
	}
	return all
}

func combine(levels []Level) *Resolved {
	resolved := &Resolved{Levels: levels}
	for _, level := range levels {
		allowed := slices.Concat(resolved.Allow, level.Allow)
		if level.PDB.MaxUnavailable != nil || level.PDB.MinAvailable != nil {
			resolved.PDB.MaxUnavailable, resolved.PDB.MinAvailable = nil, nil
		}
		for _, leaf := range leaves() {
			if value := leaf.in(level.Workload); !value.IsZero() {
				leaf.in(&resolved.Workload).Set(value)
			}
		}
		resolved.Allow = allowed
	}
	return resolved
}

// conflicts lists the fields on which two equally exact entries differ, unless a more exact one decides.
func conflicts(subject *Subject, levels []Level) (faults []finding.Finding) {
	if len(levels) < 2 {
		return nil
	}
	type claim struct {
		level Level
		value string
	}
	claims := map[string]claim{}
	for _, level := range slices.Backward(levels) {
		stated := fieldValues(level.Workload)
		for _, field := range sortedKeys(stated) {
			if other, taken := claims[field]; !taken {
				claims[field] = claim{level, stated[field]}
			} else if other.level.rank == level.rank && other.value != stated[field] {
				faults = append(faults, level.Origin.Fault(
					fmt.Sprintf("disagrees with %s on %s for %s", other.level.Origin, field, subject),
					"narrow one of them, or set it under the workload's exact name"))
			}
		}
	}
	return faults
}

// fieldValues flattens settings to one value for each field.
func fieldValues(w *valuesschema.Workload) map[string]string {
	stated := map[string]string{}
	for _, leaf := range leaves() {
		field, value := yamldoc.JoinPath(leaf.path...), leaf.in(w)
		switch {
		case value.IsZero() || field == "allow" || field == "podTemplateTpl":
		case field == "podTemplate":
			flatten(stated, field, w.PodTemplate)
		case field == "pdb.maxUnavailable" || field == "pdb.minAvailable":
			stated["pdb"] = fmt.Sprint(field, value.Elem())
		default:
			stated[field] = fmt.Sprint(reflect.Indirect(value))
		}
	}
	return stated
}

// mergeKeys are the fields by which the lists of a pod template merge.
var mergeKeys = []string{"mountPath", "devicePath", "containerPort", "topologyKey", "ip", "name"}

func flatten(into map[string]string, field string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, nested := range v {
			flatten(into, field+"."+key, nested)
		}
	case []any:
		for _, item := range v {
			entry, _ := item.(map[string]any)
			i := slices.IndexFunc(mergeKeys, func(key string) bool { return entry[key] != nil })
			if i < 0 {
				into[field] = fmt.Sprint(v)
				return
			}
			flatten(into, fmt.Sprintf("%s[%v]", field, entry[mergeKeys[i]]), item)
		}
	default:
		into[field] = fmt.Sprint(v)
	}
}
