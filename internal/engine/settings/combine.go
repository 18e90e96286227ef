package settings

import (
	"reflect"
	"slices"
	"sync"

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
	if level := r.levelOf(key); level != nil {
		return level.Origin.Below(key), true
	}
	return Origin{}, false
}

// GivenByName reports whether a setting was last given under the workload's exact name.
func (r *Resolved) GivenByName(key string) bool {
	level := r.levelOf(key)
	return level != nil && level.rank >= rankName
}

func (r *Resolved) levelOf(key string) *Level {
	for i, level := range slices.Backward(r.Levels) {
		for _, leaf := range leaves() {
			if leaf.path[0] == key && !leaf.in(level.Workload).IsZero() {
				return &r.Levels[i]
			}
		}
	}
	return nil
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
