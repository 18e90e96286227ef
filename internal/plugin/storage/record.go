// Package storage reads and rewrites the releases that Helm stores in a cluster.
//
// It does not use Helm's types, which drop the fields of other Helm versions: a
// Helm 4 release that loses apply_method silently falls back to client-side apply.
package storage

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	holderAnnotation  = "helm-reshape/holder"
	renewedAnnotation = "helm-reshape/renewed"
)

// Status is the state of a revision.
type Status string

// States that Helm gives a revision.
const (
	PendingUpgrade  Status = "pending-upgrade"
	PendingRollback Status = "pending-rollback"
	Uninstalling    Status = "uninstalling"
	Deployed        Status = "deployed"
	Failed          Status = "failed"
	Superseded      Status = "superseded"
	Uninstalled     Status = "uninstalled"
)

// Pending reports whether a Helm is at work on the revision, or died at it.
func (s Status) Pending() bool { return strings.HasPrefix(string(s), "pending-") }

// Record is one revision of a release. Store.Update writes back all but Name, Revision,
// Config, ChartValues and the number of Hooks.
type Record struct {
	Name        string
	Revision    int
	Status      Status
	Description string
	Manifest    string
	// Hooks holds each hook's manifest.
	Hooks []string
	// Config holds the user's values, and ChartValues the chart's defaults.
	Config, ChartValues map[string]any
	// ApplyMethod is "ssa" or "csa" under Helm 4, and empty under Helm 3.
	ApplyMethod string
	// Labels are those of Helm's --labels, and Helm's own.
	Labels map[string]string
	// Holder names the command that is at work on the revision. Helm drops it when it writes the record.
	Holder string

	document []byte // The JSON that Helm wrote.
	copiedAt time.Time
	stored   object
}

func decode(stored object) (*Record, error) {
	document, err := base64.StdEncoding.DecodeString(stored.payload)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(document, []byte{0x1f, 0x8b}) {
		reader, err := gzip.NewReader(bytes.NewReader(document))
		if err != nil {
			return nil, err
		}
		if document, err = io.ReadAll(reader); err != nil {
			return nil, err
		}
	}
	var release struct {
		Name    string
		Version int
		Info    struct {
			Status      Status
			Description string
		}
		Manifest    string
		Hooks       []struct{ Manifest string }
		Config      map[string]any
		Chart       struct{ Values map[string]any }
		ApplyMethod string `json:"apply_method"`
	}
	if err := json.Unmarshal(document, &release); err != nil {
		return nil, err
	}
	record := &Record{
		Name: release.Name, Revision: release.Version,
		Status: release.Info.Status, Description: release.Info.Description,
		Manifest: release.Manifest, Config: release.Config, ChartValues: release.Chart.Values,
		ApplyMethod: release.ApplyMethod, Labels: maps.Clone(stored.meta.Labels), Holder: stored.meta.Annotations[holderAnnotation],
		document: document, stored: stored,
	}
	for _, hook := range release.Hooks {
		record.Hooks = append(record.Hooks, hook.Manifest)
	}
	return record, nil
}

// ResourceVersion changes whenever the record is written.
func (r *Record) ResourceVersion() string { return r.stored.meta.ResourceVersion }

// SpareBytes returns how far the record is from the size limit of a Secret or a ConfigMap.
func (r *Record) SpareBytes() (int, error) {
	payload, err := r.encode()
	return corev1.MaxSecretSize - len(payload), err
}

// object returns what to store.
func (r *Record) object() (object, error) {
	meta := *r.stored.meta.DeepCopy()
	meta.Labels = maps.Clone(r.Labels)
	metav1.SetMetaDataLabel(&meta, "status", string(r.Status)) // Helm queries by it.
	metav1.SetMetaDataLabel(&meta, "version", strconv.Itoa(r.Revision))
	if r.Guarded() {
		metav1.SetMetaDataLabel(&meta, GuardLabel, strconv.Itoa(r.Revision))
	}
	delete(meta.Annotations, renewedAnnotation)
	if delete(meta.Annotations, holderAnnotation); r.Holder != "" {
		metav1.SetMetaDataAnnotation(&meta, holderAnnotation, r.Holder)
	}
	payload, err := r.encode()
	return object{meta, payload}, err
}

// encode returns the payload to store.
func (r *Record) encode() (string, error) {
	// Numbers stay as written: a float64 would round a large one in the values.
	decoder := json.NewDecoder(bytes.NewReader(r.document))
	decoder.UseNumber()
	var release map[string]any
	if err := decoder.Decode(&release); err != nil {
		return "", err
	}
	info, hasInfo := release["info"].(map[string]any)
	if !hasInfo {
		return "", errors.New("the record has no info")
	}
	hooks, _ := release["hooks"].([]any)
	if len(hooks) != len(r.Hooks) {
		return "", errors.New("hooks can be edited, but not added or removed")
	}
	info["status"], info["description"], release["manifest"] = r.Status, r.Description, r.Manifest
	release["version"] = r.Revision
	if delete(release, "apply_method"); r.ApplyMethod != "" {
		release["apply_method"] = r.ApplyMethod
	}
	if !r.copiedAt.IsZero() {
		info["last_deployed"] = r.copiedAt
		delete(info, "deleted")
	}
	for i, hook := range hooks {
		if fields, isObject := hook.(map[string]any); isObject {
			fields["manifest"] = r.Hooks[i]
		}
	}

	// Helm's own level, so that a record which fitted in a Secret still does.
	var compressed bytes.Buffer
	writer, err := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	if err != nil {
		return "", err
	}
	if err := errors.Join(json.NewEncoder(writer).Encode(release), writer.Close()); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(compressed.Bytes()), nil
}
