package merge

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Patch is a kustomize patch for a whole object: JSON 6902 if its body is a list, else a strategic merge.
type Patch struct {
	Body       *yamldoc.Node
	operations jsonpatch.Patch
	// reach is the part of an object that the operations can see.
	reach *reach
}

// ParsePatches reads the text of a patch, which may hold several documents.
func ParsePatches(text string) ([]*Patch, error) {
	stream, faults := yamldoc.Split([]byte(text))
	docs, parseFaults := stream.Parse(yamldoc.All)
	if faults = append(faults, parseFaults...); len(faults) > 0 {
		return nil, faults[0]
	}
	var patches []*Patch
	for _, doc := range docs {
		patch := &Patch{Body: doc.Root()}
		switch patch.Body.Type() {
		case yamldoc.Map:
		case yamldoc.List:
			operations, err := json.Marshal(patch.Body)
			if err == nil {
				patch.operations, err = jsonpatch.DecodePatch(operations)
			}
			if err != nil {
				return nil, err
			}
			patch.reach = reachOf(patch.Body)
		default:
			return nil, fmt.Errorf("is %s, not a patch", patch.Body.Type())
		}
		patches = append(patches, patch)
	}
	if len(patches) == 0 {
		return nil, errors.New("is empty")
	}
	return patches, nil
}

// DeletesObject reports whether the patch is `$patch: delete` for the object itself.
func (p *Patch) DeletesObject() bool { return directive(p.Body) == directiveDelete }

// Apply edits an object in place.
func (p *Patch) Apply(object *yamldoc.Node, apiVersion, kind string) (changed bool, faults []Fault) {
	typ := kubeschema.Kind(apiVersion, kind)
	if p.Body.Type() == yamldoc.List {
		return p.applyOperations(object, typ)
	}
	// As in kustomize, these only say what to patch, and a target overrules them.
	body := p.Body.Clone()
	body.Delete("apiVersion", "kind")
	body.Get("metadata").Delete("name", "namespace")
	if directive(body) == directiveReplace {
		body.With("apiVersion", apiVersion).With("kind", kind)
		for _, key := range []string{"name", "namespace"} {
			body.Ensure("metadata").Set(key, object.Get("metadata", key))
		}
	}
	if faults := Check(body, typ); len(faults) > 0 {
		return false, faults
	}
	return new(Merger).Merge(object, body, typ)
}

func (p *Patch) applyOperations(object *yamldoc.Node, typ kubeschema.Type) (bool, []Fault) {
	part := p.reach.cut(object)
	text, err := json.Marshal(part)
	if err == nil {
		// The limit stops `copy` from doubling an object without end.
		text, err = p.operations.ApplyWithOptions(text, &jsonpatch.ApplyOptions{SupportNegativeIndices: true, AccumulatedCopySizeLimit: 16 << 20})
	}
	var patched yamldoc.Node
	if err == nil {
		err = patched.UnmarshalJSON(text)
	}
	if err == nil && patched.Type() != yamldoc.Map {
		err = errors.New("the result is not an object")
	}
	if err != nil {
		return false, []Fault{{Problem: err.Error(), Remedy: "check the path against `helm template`; `add` needs the parent to exist"}}
	}
	// The chart may have fields that are newer than the table, so only new faults are the patch's.
	known := Check(part, typ)
	faults := slices.DeleteFunc(Check(&patched, kubeschema.Kind(patched.Get("apiVersion").Text(), patched.Get("kind").Text())), func(f Fault) bool {
		return slices.ContainsFunc(known, func(k Fault) bool { return k.Problem == f.Problem && k.Path[len(k.Path)-1] == f.Path[len(f.Path)-1] })
	})
	return len(faults) == 0 && p.reach.paste(object, &patched), faults
}
