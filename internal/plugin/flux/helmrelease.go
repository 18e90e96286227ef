// Package flux exports the rules' edits as the kustomize patches of a HelmRelease, since Flux runs no
// other post-renderer. It does no I/O.
package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// HelmRelease is one in a file, with the fields that bear on what Flux renders.
type HelmRelease struct {
	Metadata struct{ Name, Namespace string }
	Spec     struct {
		ReleaseName, TargetNamespace, PostRenderStrategy string

		Chart struct {
			Spec struct {
				Chart, Version string
				SourceRef      struct{ Kind string }
				ValuesFiles    []string
			}
		}
		ChartRef         struct{ Kind, Name, Namespace string }
		Install, Upgrade struct{ DisableSchemaValidation, PreserveValues bool }
		Values           map[string]any
		ValuesFrom       []valuesReference
		PostRenderers    []PostRenderer
	}

	file      []byte
	documents []*yamldoc.Node
	document  int
	// exportAt is where the export stands among the post-renderers, or where it will.
	exportAt int
	// values are as Values composed them, and secrets the texts that Secrets gave to them.
	values  []byte
	secrets []string
}

// The values of spec.postRenderStrategy. Without one, the controller's version and flags decide.
const (
	hooksCombined = "combined"
	hooksSeparate = "separate"
	noHooks       = "nohooks"
)

// Parse finds the HelmRelease of that name in a file, or with no name the only one.
func Parse(file []byte, name string) (*HelmRelease, error) {
	h, err := find(file, name)
	if err != nil {
		return nil, err
	}
	return h, h.unsupported()
}

// ExportIn returns the export of an earlier state of a file, which Parse may refuse.
func ExportIn(file []byte, name string) (export []PostRenderer, found bool) {
	h, err := find(file, name)
	if err != nil {
		return nil, false
	}
	return h.Exported(), true
}

func find(file []byte, name string) (*HelmRelease, error) {
	stream, err := readStream(file)
	if err != nil {
		return nil, err
	}
	h := &HelmRelease{file: file}
	var names []string
	for i, doc := range stream.Documents {
		root := doc.Root()
		h.documents = append(h.documents, root)
		own := root.Get("metadata", "name").Text()
		if root.Get("kind").Text() == "HelmRelease" && strings.HasPrefix(root.Get("apiVersion").Text(), "helm.toolkit.fluxcd.io/") && cmp.Or(name, own) == own {
			names, h.document = append(names, own), i
		}
	}
	if len(names) == 0 {
		return nil, errors.New(strings.TrimSpace("found no HelmRelease " + name))
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("found the HelmReleases %s; choose one with --name, or give it a file of its own", spelling.List(names))
	}
	if err := decode(h.root(), h); err != nil {
		return nil, fmt.Errorf("HelmRelease %s: %w", names[0], err)
	}
	if h.Metadata.Name == "" || h.root().Get("spec").Type() != yamldoc.Map {
		return nil, errors.New("the HelmRelease lacks metadata.name or spec")
	}
	if h.exportAt = slices.IndexFunc(h.Spec.PostRenderers, PostRenderer.isExported); h.exportAt < 0 {
		h.exportAt = len(h.Spec.PostRenderers)
	}
	return h, nil
}

func (h *HelmRelease) root() *yamldoc.Node { return h.documents[h.document] }

func (h *HelmRelease) unsupported() error {
	switch {
	case h.root().Get("sops").Exists():
		return errors.New("the HelmRelease is encrypted; move its secret values to a Secret in spec.valuesFrom")
	case h.Spec.PostRenderStrategy == hooksSeparate:
		return errors.New("spec.postRenderStrategy: with separate, Flux also runs the export on the hooks alone, where it fails for lack of the workloads; use combined or nohooks")
	case h.Spec.Upgrade.PreserveValues:
		return errors.New("spec.upgrade.preserveValues: Flux then renders with values that only the cluster knows; write them into spec.values, and remove it")
	}
	for i, r := range h.Spec.PostRenderers {
		if r.isExported() && (len(r.Kustomize.Images) > 0 || slices.ContainsFunc(r.Kustomize.Patches, func(p Patch) bool { return !p.isExported() })) {
			return fmt.Errorf("spec.postRenderers[%d] holds both exported patches and your own; move yours to an entry of their own", i)
		}
	}
	return nil
}

// before returns the user's post-renderers whose result the export is made from, and after the others.
func (h *HelmRelease) before() []PostRenderer { return h.Spec.PostRenderers[:h.exportAt] }

func (h *HelmRelease) after() []PostRenderer {
	return slices.DeleteFunc(slices.Clone(h.Spec.PostRenderers[h.exportAt:]), PostRenderer.isExported)
}

// ownText is what the user has written in the HelmRelease.
func (h *HelmRelease) ownText() string {
	renderers, _ := yamldoc.FromAny(slices.Concat(h.before(), h.after())) // They hold only strings.
	return strings.Join(append(texts(h.withoutPostRenderers()[h.document]), texts(renderers)...), "\n")
}

// Exported returns the post-renderers that an earlier export wrote.
func (h *HelmRelease) Exported() []PostRenderer {
	return slices.DeleteFunc(slices.Clone(h.Spec.PostRenderers), func(r PostRenderer) bool { return !r.isExported() })
}

// ReleaseName is the name that helm-controller gives to Helm.
func (h *HelmRelease) ReleaseName() string {
	const longest, hashDigits = 53, 12
	name := h.Metadata.Name
	if h.Spec.TargetNamespace != "" {
		name = h.Spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(h.Spec.ReleaseName, name); len(name) <= longest {
		return name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:longest-hashDigits-1], hash[:hashDigits/2])
}

// Namespace is the release's, or "" if the file leaves it to a Kustomization.
func (h *HelmRelease) Namespace() string { return cmp.Or(h.Spec.TargetNamespace, h.Metadata.Namespace) }

// SkipsSchema reports whether Flux never checks the values against the chart's schema.
func (h *HelmRelease) SkipsSchema() bool {
	return h.Spec.Install.DisableSchemaValidation && h.Spec.Upgrade.DisableSchemaValidation
}

func readStream(file []byte) (*yamldoc.Stream, error) {
	stream, faults := yamldoc.Split(file)
	if len(faults) == 0 {
		_, faults = stream.Parse(yamldoc.All)
	}
	if len(faults) > 0 {
		return nil, faults[0]
	}
	return stream, nil
}

func decode(node *yamldoc.Node, into any) error {
	text, err := node.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
