package cluster

import (
	"cmp"
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// PDBRights asks in which of the workloads' namespaces Helm would be refused something that it does with a PDB.
// One who may not change workloads either is only looking, and is shown what a deployer would get.
func (r Reader) PDBRights(ctx context.Context, cluster *release.Cluster, workloads []*release.Workload) (err error) {
	cluster.PDBsForbidden = map[string]bool{}
	for _, namespace := range r.namespacesOf(workloads) {
		may := func(verb, group, resource string) bool {
			review, reviewErr := r.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: namespace, Verb: verb, Group: group, Resource: resource,
				}},
			}, metav1.CreateOptions{})
			err = cmp.Or(err, reviewErr)
			return reviewErr != nil || review.Status.Allowed
		}
		denied := func(verb string) bool { return !may(verb, "policy", "poddisruptionbudgets") }
		cluster.PDBsForbidden[namespace] = denied("*") && slices.ContainsFunc([]string{"create", "get", "patch", "delete", "list", "watch"}, denied) &&
			(may("create", "apps", "deployments") || may("create", "apps", "statefulsets"))
	}
	return err
}
