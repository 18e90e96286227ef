package krm

import (
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// result is a finding as the KRM functions specification has it.
type result struct {
	Message     string            `json:"message"`
	Severity    string            `json:"severity"`
	ResourceRef resourceRef       `json:"resourceRef,omitzero"`
	Field       location          `json:"field,omitzero"`
	File        location          `json:"file,omitzero"`
	Tags        map[string]string `json:"tags"`
}

type resourceRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
}

type location struct {
	Path  string `json:"path"`
	Index int    `json:"index,omitempty"`
}

// subjects has the place of each object by Kind/name, which is all that a finding says of it.
type subjects map[string]subject

type subject struct {
	ref  resourceRef
	file location
}

func subjectsOf(items []*yamldoc.Node) subjects {
	s := subjects{}
	for _, item := range items {
		s.add(item)
	}
	return s
}

func (s subjects) add(item *yamldoc.Node) {
	metadata := item.Get("metadata")
	found := subject{ref: resourceRef{item.Get("apiVersion").Text(), item.Get("kind").Text(), metadata.Get("name").Text(), metadata.Get("namespace").Text()}}
	if path := annotation(item, pathAnnotation); path != "" {
		index, _ := strconv.Atoi(annotation(item, indexAnnotation)) // absent means 0
		found.file = location{path, index}
	}
	key := found.ref.Kind + "/" + found.ref.Name
	if namesake, taken := s[key]; taken && namesake.ref.Namespace != found.ref.Namespace {
		found.ref.Namespace, found.file = "", location{}
	}
	s[key] = found
}

// report replaces the list's results, and returns the findings as they are reported.
func (l *ResourceList) report(findings finding.List, subjects subjects) finding.List {
	for i, f := range findings {
		// Of "input line 7 (items[2])", the line counts in a manifest that the user never sees.
		if _, source, found := strings.Cut(f.Object, " ("); found && f.ID == finding.BadInput.ID {
			findings[i].Object = strings.TrimSuffix(source, ")")
		}
	}
	reported := findings
	if findings.Err() != nil {
		reported = findings.Of(finding.Error) // the changes were not made
	}
	l.root.Delete("results")
	for _, f := range reported {
		node, _ := yamldoc.FromAny(resultOf(f, subjects)) // strings and numbers always marshal
		l.root.Ensure("results").Append(node)
	}
	return findings
}

func resultOf(f finding.Finding, subjects subjects) result {
	r := result{Message: f.Message, Severity: "info", Tags: map[string]string{"id": f.ID}}
	if about, isObject := subjects[f.Object]; isObject {
		r.ResourceRef, r.File, r.Field = about.ref, about.file, location{Path: f.Field}
	} else {
		// A result may have a field only with a resourceRef.
		r.Message = f.Summary()
	}
	if f.Severity.IsRisk() {
		r.Severity = string(f.Severity)
	}
	if f.Remedy != "" {
		r.Tags["remedy"] = f.Remedy
	}
	return r
}
