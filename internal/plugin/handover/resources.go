package handover

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	serviceKind      = "Service"
	budgetKind       = "PodDisruptionBudget"
	autoscalerKind   = "HorizontalPodAutoscaler"
	scaledObjectKind = "ScaledObject"
	rbacGroup        = "rbac.authorization.k8s.io"
)

// resource says where the API serves a kind.
type resource struct {
	name        string
	clusterWide bool
}

// lingering holds the kinds that stay until the old pods are gone, though the new revision drops them:
// the old workloads, and what their pods may need. Helm deletes any other kind at once, as usual.
var lingering = map[schema.GroupKind]resource{
	{Group: "apps", Kind: "Deployment"}:                 {name: "deployments"},
	{Group: "apps", Kind: "DaemonSet"}:                  {name: "daemonsets"},
	{Group: "apps", Kind: "StatefulSet"}:                {name: "statefulsets"},
	{Kind: serviceKind}:                                 {name: "services"},
	{Kind: "ConfigMap"}:                                 {name: "configmaps"},
	{Kind: "Secret"}:                                    {name: "secrets"},
	{Kind: "ServiceAccount"}:                            {name: "serviceaccounts"},
	{Kind: "PersistentVolumeClaim"}:                     {name: "persistentvolumeclaims"},
	{Group: "policy", Kind: budgetKind}:                 {name: "poddisruptionbudgets"},
	{Group: "networking.k8s.io", Kind: "NetworkPolicy"}: {name: "networkpolicies"},
	{Group: "autoscaling", Kind: autoscalerKind}:        {name: "horizontalpodautoscalers"},
	{Group: "keda.sh", Kind: scaledObjectKind}:          {name: "scaledobjects"},
	{Group: rbacGroup, Kind: "Role"}:                    {name: "roles"},
	{Group: rbacGroup, Kind: "RoleBinding"}:             {name: "rolebindings"},
	{Group: rbacGroup, Kind: "ClusterRole"}:             {name: "clusterroles", clusterWide: true},
	{Group: rbacGroup, Kind: "ClusterRoleBinding"}:      {name: "clusterrolebindings", clusterWide: true},
}
