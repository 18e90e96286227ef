package storage

import (
	"context"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GuardLabel holds a guarded revision's own number. A plain upgrade inherits it, and so has the wrong one.
const GuardLabel = "helm-reshape/revision"

// Guarded reports whether the revision has the label.
func (r *Record) Guarded() bool { return r.Labels[GuardLabel] != "" }

// SetGuarded adds or removes the label. Store.Update stores that.
func (r *Record) SetGuarded(guarded bool) {
	if delete(r.Labels, GuardLabel); guarded {
		r.Labels[GuardLabel] = strconv.Itoa(r.Revision)
	}
}

// TryPlainUpgrade returns the API server's answer to the record that a plain upgrade would start with. It stores nothing.
func (s *Store) TryPlainUpgrade(ctx context.Context, last *Record) error {
	next := last.Copy(last.Revision+1, PendingUpgrade, "")
	next.Labels["status"], next.Labels["version"], next.stored.meta.Labels = string(next.Status), strconv.Itoa(next.Revision), next.Labels
	_, err := s.driver.create(ctx, next.stored, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
