package flux

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// PostRenderer is an entry of spec.postRenderers, and one run of kustomize.
type PostRenderer struct {
	Kustomize Kustomization `json:"kustomize"`
}

// Kustomization has the fields of kustomize's that Flux takes.
type Kustomization struct {
	Patches []Patch       `json:"patches,omitempty"`
	Images  []types.Image `json:"images,omitempty"`
}

// Patch is a strategic merge or a JSON 6902 patch.
type Patch struct {
	Target *types.Selector `json:"target,omitempty"`
	Patch  string          `json:"patch"`
}

// exportComment opens each exported patch. It is inside the patch's text, where no formatter drops it.
const exportComment = "# helm-reshape: "

func (p Patch) isExported() bool { return strings.HasPrefix(p.Patch, exportComment) }

func (r PostRenderer) isExported() bool {
	return slices.ContainsFunc(r.Kustomize.Patches, Patch.isExported)
}

// Apply runs post-renderers as helm-controller does.
func Apply(manifests []byte, renderers ...PostRenderer) (_ []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // as when a user's JSON patch meets the subchart's carrier
			err = fmt.Errorf("kustomize panics: %v", cause)
		}
	}()
	for _, renderer := range renderers {
		kustomization, err := json.Marshal(struct {
			Kustomization
			Resources []string `json:"resources"`
		}{renderer.Kustomize, []string{"chart.yaml"}})
		files := filesys.MakeFsInMemory()
		if err := errors.Join(err, files.WriteFile("kustomization.yaml", kustomization), files.WriteFile("chart.yaml", manifests)); err != nil {
			return nil, err
		}
		resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
		if err != nil {
			return nil, err
		}
		if manifests, err = resources.AsYaml(); err != nil {
			return nil, err
		}
	}
	return manifests, nil
}
