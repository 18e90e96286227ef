// Package krm runs the rules as a KRM function, which is how kustomize and kpt call a program:
// one ResourceList comes in, and one goes out.
package krm

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

const (
	listKind = "ResourceList"
	// listVersion also starts v1alpha1 and v1beta1.
	listVersion = "config.kubernetes.io/v1"
)

// ResourceList is a function's input, and then its output.
type ResourceList struct {
	stream *yamldoc.Stream
	root   *yamldoc.Node
}

// Read returns nil unless the input is one ResourceList. Ordinary manifests cost it one search.
func Read(input []byte) *ResourceList {
	if text := yamldoc.ToUTF8(input); !bytes.Contains(text, []byte(listKind)) || !bytes.Contains(text, []byte(listVersion)) {
		return nil
	}
	stream, faults := yamldoc.Split(input)
	if len(faults) > 0 || slices.ContainsFunc(stream.Documents, func(doc *yamldoc.Document) bool { return doc.Kind() != "" && doc.Kind() != listKind }) {
		return nil
	}
	docs, faults := stream.Parse(yamldoc.All)
	if len(faults) > 0 || len(docs) != 1 {
		return nil
	}
	root := docs[0].Root()
	if root.Get("kind").Text() != listKind || !strings.HasPrefix(root.Get("apiVersion").Text(), listVersion) {
		return nil
	}
	return &ResourceList{stream, root}
}

// Pieces returns the list as slices to write in order.
func (l *ResourceList) Pieces() [][]byte { return l.stream.Pieces() }

// Reshape edits the items, and lists the findings as results. After an error the items are as they came.
// The input gives what the flags said.
func (l *ResourceList) Reshape(input rules.Input) finding.List {
	items := l.root.Get("items")
	if items.Type() != yamldoc.List {
		return l.report(finding.List{finding.BadInput.Fault(listKind, "items", "is not a list", "put the objects there")}, nil)
	}
	// The rules get each item as a manifest of its own, whose source is the item's place.
	bySource, byManifest := map[string]*yamldoc.Node{}, map[string]*yamldoc.Node{}
	renames := renamesIn(items.Items())
	input.Manifests = nil
	for i, item := range items.Items() {
		if !isLocalConfig(item) {
			source := fmt.Sprintf("items[%d]", i)
			manifest := "# Source: " + source + "\n" + renames.follow(item).YAML()
			bySource[source], byManifest[manifest] = item, item
			input.Manifests = append(input.Manifests, []byte(manifest))
		}
	}
	if faults := carrierFaults(items.Items()); faults != nil {
		return l.report(faults, nil)
	}
	// A hook that is not among the items is never applied, and one that is may be applied like any other object.
	input.HooksKnown, input.HooksPersist = true, true
	input.Values = input.Values.OverFunctionConfig(l.root.Get("functionConfig"))

	result := rules.Run(input)
	// A finding may name an object as it was, or as it has become.
	subjects := subjectsOf(items.Items())
	if result.Findings.Err() == nil {
		applyEdits(items, result.Release.Edits(), byManifest)
		for _, added := range slices.DeleteFunc(result.Release.Parsed(), func(o *release.Object) bool { return !o.Added() }) {
			markAdded(items.Append(added.Node), bySource[added.Source])
		}
	}
	for _, o := range result.Release.Parsed() {
		subjects.add(o.Node)
	}
	return l.report(result.Findings, subjects)
}

// applyEdits assigns to the items in place, which keeps their comments.
func applyEdits(items *yamldoc.Node, edits []yamldoc.Edit, byManifest map[string]*yamldoc.Node) {
	removed := map[*yamldoc.Node]bool{}
	for _, edit := range edits {
		switch item := byManifest[string(edit.Before)]; {
		case edit.Before == nil:
		case edit.After == nil:
			removed[item] = true
		default:
			oldKind := item.Get("kind").Text()
			item.Assign(edit.Root)
			trackKind(item, oldKind)
		}
	}
	items.DeleteFunc(func(item *yamldoc.Node) bool { return removed[item] })
}
