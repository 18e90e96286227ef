package flux

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Export is a HelmRelease with the patches that give the rules' result.
type Export struct {
	// File is the one that was read, with the export in it.
	File []byte
	// Changed is false if that file had this export already.
	Changed  bool
	Findings finding.List

	changes []*change
	// The second rendering: as Helm passes it on, as it reaches the export, and as the rules leave it.
	fromHelm, manifests, reshaped []byte
}

// Export runs the rules on input, which is the chart as `helm template` prints it, and writes their edits as
// patches. It proves those on a second rendering, in which anything random differs as it will under Flux.
func (h *HelmRelease) Export(input rules.Input, secondRendering []byte) (*Export, error) {
	fromHelm, manifests, err := h.beforeExport(input.Manifests[0])
	if err != nil {
		return nil, err
	}
	export := &Export{fromHelm: fromHelm, manifests: manifests}
	if !bytes.Equal(secondRendering, input.Manifests[0]) { // kustomize is slow, and most charts render the same twice.
		if export.fromHelm, export.manifests, err = h.beforeExport(secondRendering); err != nil {
			return nil, err
		}
	}
	input = h.withKnownHooks(input)
	result, err := reshape(input, numbered(manifests))
	if err != nil {
		return nil, err
	}
	objects, _ := objectsOf(manifests)
	if export.changes, err = changesBetween(objects, result.Release); err != nil {
		return nil, err
	}
	findRandomNames(export.changes, export.manifests)
	renderers, err := h.postRenderers(export.changes, objects)
	if err != nil {
		return nil, err
	}
	if export.File, err = h.withExport(renderers); err != nil {
		return nil, err
	}
	export.Changed = !bytes.Equal(export.File, h.file)
	return export, h.verify(export, renderers, input)
}

// verify applies the export as Flux will.
func (h *HelmRelease) verify(export *Export, renderers []PostRenderer, input rules.Input) error {
	result, err := reshape(input, export.manifests)
	if err != nil {
		return err
	}
	export.reshaped, export.Findings = result.Release.Bytes(0), result.Findings
	kustomized := export.manifests
	if len(renderers) > 0 {
		kustomized, err = Apply(export.fromHelm, slices.Concat(h.before(), renderers)...)
	}
	if err == nil {
		err = firstDifference(kustomized, export.reshaped)
	}
	if err != nil {
		return fmt.Errorf("kustomize does not give the post-renderer's objects: %w\nIf the chart makes up that name or value each time, fix it in the values, or leave the object alone with the setting skip or tests.isolate", err)
	}
	if _, err := Apply(kustomized, h.after()...); err != nil {
		return fmt.Errorf("your post-renderers after the export fail: %w", err)
	}
	return nil
}

// beforeExport returns the manifests as Flux's Helm gives them to the first post-renderer, and as they reach the export.
func (h *HelmRelease) beforeExport(rendering []byte) (fromHelm, manifests []byte, err error) {
	var faults finding.List
	r := release.Read(&faults, rendering)
	r.Parse(yamldoc.All)
	if err := faults.Err(); err != nil {
		return nil, nil, err
	}
	for _, o := range r.Parsed() {
		if o.Hook != "" && h.Spec.PostRenderStrategy == noHooks {
			r.Remove(o)
		} else if o.Source != "" { // kustomize drops the comment that tells which subchart's settings apply.
			o.Node.Ensure("metadata", "annotations").Set(release.FilenameAnnotation, o.Source)
		}
	}
	fromHelm = r.Bytes(0)
	// Flux passes every release through kustomize for its own labels, so what that respells is no edit.
	if manifests, err = Apply(fromHelm, PostRenderer{}); err != nil {
		return nil, nil, fmt.Errorf("kustomize, through which Flux passes every release, cannot read what the chart renders: %w", err)
	}
	if manifests, err = Apply(manifests, h.before()...); err != nil {
		return nil, nil, fmt.Errorf("your post-renderers fail: %w", err)
	}
	return fromHelm, manifests, nil
}

// withKnownHooks tells the rules whether they will see the hooks. A PodDisruptionBudget among hidden ones still counts.
func (h *HelmRelease) withKnownHooks(input rules.Input) rules.Input {
	if input.HooksKnown = h.Spec.PostRenderStrategy != noHooks; input.HooksKnown {
		return input
	}
	cluster := *input.Cluster
	for _, o := range release.ReadStored(input.Manifests[0], cluster.Namespace).Parsed() {
		if o.Hook != "" && o.Kind() == "PodDisruptionBudget" {
			cluster.PDBs = append(cluster.PDBs, release.PDB{Object: o})
		}
	}
	input.Cluster = &cluster
	return input
}

func reshape(input rules.Input, manifests []byte) (rules.Result, error) {
	input.Manifests = [][]byte{manifests}
	result := rules.Run(input)
	return result, result.Findings.Err()
}
