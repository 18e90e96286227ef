package handover

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// digest is the same for two renderings that give the same objects.
func digest(manifest *release.Release) string {
	hash := sha256.New()
	for _, o := range manifest.Regular() {
		_ = json.NewEncoder(hash).Encode(o.Detached().Node) // Neither a node nor a hash can fail.
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// workloadsOf returns those of the kinds that a handover is between.
func workloadsOf(manifest *release.Release) []*release.Workload {
	return slices.DeleteFunc(slices.Clone(manifest.Workloads), func(w *release.Workload) bool { return !w.Kind.Reshapable() })
}

// decode reads a node, or an object from the dynamic client, into a Kubernetes type.
func decode[T any](source json.Marshaler) (*T, error) {
	data, err := source.MarshalJSON()
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, json.Unmarshal(data, typed)
}
