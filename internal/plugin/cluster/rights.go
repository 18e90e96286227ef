package cluster

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// PDBRights asks in which of the workloads' namespaces Helm would be refused a new PDB. It looks for one before it creates it.
func (r Reader) PDBRights(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) error {
	cluster.PDBsForbidden = map[string]bool{}
	for _, namespace := range namespacesOf(cluster, workloads) {
		for _, verb := range []string{"get", "create"} {
			review, err := r.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: namespace, Verb: verb, Group: "policy", Resource: "poddisruptionbudgets",
				}},
			}, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			cluster.PDBsForbidden[namespace] = cluster.PDBsForbidden[namespace] || !review.Status.Allowed
		}
	}
	return nil
}
