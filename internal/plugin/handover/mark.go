package handover

import (
	"encoding/json"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

const markAnnotation = "helm-reshape/handover"

// mark describes one attempt at a handover. The lock has it, and so does each old workload, where it also
// shows that Helm has applied the attempt.
type mark struct {
	// Revision is the one in which Helm applies the overlap, and Lock the lock's.
	Revision int `json:"revision"`
	Lock     int `json:"lock,omitempty"`
	// Origin is the revision that the release goes back to on failure.
	Origin int `json:"origin"`
	// Target is the revision that a rollback restores, and 0 in an upgrade.
	Target int `json:"target,omitempty"`
	// Digest identifies the manifest that the handover ends with.
	Digest string `json:"digest"`
	// NoHooks is true if the user passed --no-hooks.
	NoHooks bool `json:"noHooks,omitempty"`

	// The rest is set only on a workload. Successor is the Kind/name of the new one.
	Successor string `json:"successor,omitempty"`
	capacity
}

// capacity is the old workload as the first attempt found it.
type capacity struct {
	// Replicas and Serving are its size and its available pods.
	Replicas int `json:"replicas,omitempty"`
	Serving  int `json:"serving,omitempty"`
	// Declared is spec.replicas as its manifest had it, if at all.
	Declared       string `json:"declared,omitempty"`
	MaxUnavailable int    `json:"maxUnavailable,omitempty"`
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

func markOf(o *release.Object) (mark, bool) { return parseMark(o.Annotation(markAnnotation)) }
