package plugin

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// readForPolicy adds to the input the running objects that a policy must not disturb: Jobs and Pods, which
// cannot change, and the workloads whose count minReplicas would set.
func (r *rendering) readForPolicy(input *rules.Input, first rules.Result) error {
	reader, err := r.cluster()
	if err != nil {
		return err
	}
	raised := map[string]bool{}
	for _, f := range first.Findings {
		raised[f.Object] = raised[f.Object] || f.ID == finding.ReplicasRaised.ID
	}
	input.JobsKnown = true
	for _, w := range first.Release.Workloads {
		if !w.HasImmutablePod() && !raised[w.String()] || !w.AppliedByHelm() || w.Name() == "" {
			continue
		}
		live, err := reader.ClusterResource(w.Object).Namespace(input.Cluster.NamespaceOf(w.Object)).Get(r.ctx, w.Name(), metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			input.JobsKnown = false
		case err != nil:
			return fmt.Errorf("reading %s from the cluster: %w", w, err)
		default:
			input.Cluster.Workloads = append(input.Cluster.Workloads, release.Live(yamldoc.From(live.Object)))
		}
	}
	return nil
}
