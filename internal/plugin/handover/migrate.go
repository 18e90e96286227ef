package handover

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Version 0.1.0 had no lock. Its overlaps have the same marks, so resume locks them as they are, and this
// file sees to the rest of what it stored.

// It put a rollback's overlap into the target revision, followed by the manifest that belongs there.
const originalComment = "\n# helm-reshape original: "

// migrate gives such targets their own manifests back, and deletes the Lease that it held, where it was allowed to.
func (r *Release) migrate(ctx context.Context, h history) error {
	for _, stored := range h {
		if m, marked := stored.mark(); !marked || m.Lock > 0 {
			continue
		}
		_ = r.Client.CoordinationV1().Leases(stored.marked()[0].Namespace()).Delete(ctx, "helm-reshape-"+r.Name, metav1.DeleteOptions{})

		// The overlap may have brought another revision's comment with it.
		start := strings.LastIndex(stored.Manifest, originalComment)
		if start < 0 || !slices.ContainsFunc(stored.marked(), func(w *release.Workload) bool {
			m, _ := markOf(w.Object)
			return m.Target == stored.Revision
		}) {
			continue
		}
		var original []byte
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored.Manifest[start+len(originalComment):])))
		if err == nil {
			original, err = io.ReadAll(reader)
		}
		if err != nil {
			return fmt.Errorf("restoring the manifest of revision %d: %w", stored.Revision, err)
		}
		stored.Manifest = string(original)
		if err := r.Store.Update(ctx, stored.Record); err != nil {
			return err
		}
	}
	return nil
}
