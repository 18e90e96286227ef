// Package flux exports the rules' edits as the kustomize patches of a HelmRelease, since Flux runs no
// other post-renderer. It does no I/O.
package flux

import (
	"bytes"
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
				Version     string
				ValuesFiles []string
			}
		}
		Install, Upgrade struct{ DisableSchemaValidation, PreserveValues bool }
		Values           map[string]any
		ValuesFrom       []valuesReference
		PostRenderers    []PostRenderer
	}

	file     []byte
	document int
	// exportAt is where the export stands among the post-renderers, or where it will. Those before it are its input.
	exportAt int
	// secrets are the texts that Secrets gave to the values, and variables the text in which Flux may substitute.
	secrets   []string
	variables string
}

// The values of spec.postRenderStrategy. Without one, the controller's version and flags decide.
const (
	hooksCombined = "combined"
	hooksSeparate = "separate"
	noHooks       = "nohooks"
)

// Parse finds the HelmRelease of that name in a file, or with no name the only one.
func Parse(file []byte, name string) (*HelmRelease, error) {
	stream, err := readStream(file)
	if err != nil {
		return nil, err
	}
	h := &HelmRelease{file: file}
	var names []string
	for i, doc := range stream.Documents {
		root := doc.Root()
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
	root := stream.Documents[h.document].Root()
	if err := decode(root, h); err != nil {
		return nil, fmt.Errorf("HelmRelease %s: %w", names[0], err)
	}
	switch {
	case h.Metadata.Name == "" || root.Get("spec").Type() != yamldoc.Map:
		return nil, errors.New("the HelmRelease lacks metadata.name or spec")
	case root.Get("sops").Exists():
		return nil, errors.New("the HelmRelease is encrypted; move its secret values to a Secret in spec.valuesFrom")
	case h.Spec.PostRenderStrategy == hooksSeparate:
		return nil, errors.New("spec.postRenderStrategy: with separate, Flux also runs the export on the hooks alone, where it fails for lack of the workloads; use combined or nohooks")
	case h.Spec.Upgrade.PreserveValues:
		return nil, errors.New("spec.upgrade.preserveValues: Flux then renders with values that only the cluster knows; write them into spec.values, and remove it")
	}
	return h, h.findExport()
}

func (h *HelmRelease) findExport() error {
	h.exportAt = len(h.Spec.PostRenderers)
	for i, renderer := range h.Spec.PostRenderers {
		if !renderer.isExported() {
			continue
		}
		if len(renderer.Kustomize.Images) > 0 || slices.ContainsFunc(renderer.Kustomize.Patches, func(p Patch) bool { return !p.isExported() }) {
			return fmt.Errorf("spec.postRenderers[%d] holds both exported patches and your own; move yours to an entry of their own", i)
		}
		h.exportAt = min(h.exportAt, i)
	}
	return nil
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

// withExport returns the file with another export in place of the one that it has.
func (h *HelmRelease) withExport(export []PostRenderer) []byte {
	// yamldoc would quote each patch on one line, so it writes a word, which the text then replaces.
	placeholder := fmt.Sprintf("export-%x", sha256.Sum256(h.file))
	stream, _ := readStream(h.file) // Parse has read it.
	spec := stream.Documents[h.document].Root().Get("spec")
	list := spec.Ensure("postRenderers")
	if h.exportAt == list.Len() {
		list.Append(placeholder)
	}
	list.Items()[h.exportAt].Assign(placeholder)
	items := slices.Clone(list.Items())
	list.DeleteFunc(func(item *yamldoc.Node) bool {
		if i := slices.Index(items, item); i != h.exportAt {
			return h.Spec.PostRenderers[i].isExported()
		}
		return len(export) == 0
	})
	spec.Prune("postRenderers")

	var file []byte
	for line := range bytes.Lines(bytes.Join(stream.Pieces(), nil)) {
		indent, rest, found := bytes.Cut(line, []byte("- "+placeholder))
		if !found {
			file = append(file, line...)
			continue
		}
		newline := rest[len(bytes.TrimRight(rest, "\r\n")):]
		for text := range strings.Lines(spellPostRenderers(export)) {
			file = fmt.Appendf(file, "%s%s%s", indent, strings.TrimSuffix(text, "\n"), newline)
		}
	}
	return file
}

func readStream(file []byte) (*yamldoc.Stream, error) {
	stream, faults := yamldoc.Split(file)
	if len(faults) == 0 {
		_, faults = stream.Parse(everyDocument)
	}
	if len(faults) > 0 {
		return nil, faults[0]
	}
	return stream, nil
}

func everyDocument(*yamldoc.Document) bool { return true }

func decode(node *yamldoc.Node, into any) error {
	text, err := node.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
