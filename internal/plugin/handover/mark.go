package handover

import (
	"encoding/json"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

const markAnnotation = "helm-reshape/handover"

// mark is the whole state of a handover. It is an annotation on the old workload, so it is in the stored
// revision from the moment that exists, and in the cluster from the moment Helm has applied it.
type mark struct {
	// Revision renders both workloads.
	Revision int `json:"revision"`
	// Origin is the revision that the release goes back to on failure.
	Origin int `json:"origin"`
	// Target is the revision that a rollback restores, and 0 in an upgrade.
	Target int `json:"target,omitempty"`
	// Digest identifies the manifest that the handover ends with.
	Digest string `json:"digest"`
	// Successor is the Kind/name of the new workload.
	Successor string `json:"successor"`
	// Replicas and Serving are the old workload's size and available pods before the handover.
	Replicas int `json:"replicas"`
	Serving  int `json:"serving"`
}

func parseMark(annotation string) (m mark, found bool) {
	err := json.Unmarshal([]byte(annotation), &m)
	return m, err == nil
}

func (m mark) String() string {
	text, _ := json.Marshal(m) // Numbers and strings always encode.
	return string(text)
}

func (m mark) goesBack() bool { return m.Target == m.Origin }

func markOf(w *release.Workload) (mark, bool) { return parseMark(w.Annotation(markAnnotation)) }

// mentionsMark spares the parsing of nearly every manifest.
func mentionsMark(manifest string) bool { return strings.Contains(manifest, markAnnotation) }
