package storage

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Copy returns what a rollback to the record would store as another revision: its chart, values, manifest,
// hooks and labels, dated now. Store.Create stores it.
func (r *Record) Copy(revision int, status Status, description string) *Record {
	copied := *r
	copied.Revision, copied.Status, copied.Description, copied.Holder = revision, status, description, ""
	copied.Hooks, copied.Labels, copied.copiedAt = slices.Clone(r.Hooks), maps.Clone(r.Labels), time.Now()
	copied.stored = object{meta: metav1.ObjectMeta{Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.Name, revision)}}
	return &copied
}

// Over makes a copy take the place of the stored record with its number. Store.Update stores it.
func (r *Record) Over(replaced *Record) *Record {
	r.stored = replaced.stored
	return r
}
