package overlap

import "github.com/helm-reshape/helm-reshape/internal/engine/release"

// ID tells the objects of a release apart.
type ID struct{ Group, Kind, Namespace, Name string }

// IDOf ignores the namespace that a chart may give a cluster-scoped object.
func IDOf(o *release.Object) ID {
	id := ID{o.Group(), o.Kind(), o.Namespace(), o.Name()}
	if id.Kind == "ClusterRole" || id.Kind == "ClusterRoleBinding" {
		id.Namespace = ""
	}
	return id
}

func Index(r *release.Release) map[ID]*release.Object {
	index := map[ID]*release.Object{}
	for _, o := range r.Regular() {
		index[IDOf(o)] = o
	}
	return index
}

// keptKinds lists, by API group, the kinds that stay until the old pods are gone, though the new manifests
// drop them: the old workloads, and what their pods may need. Helm deletes any other kind at once, as usual.
var keptKinds = map[string][]string{
	"":                          {"Service", "ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim"},
	"apps":                      {"Deployment", "DaemonSet", "StatefulSet"},
	"autoscaling":               {"HorizontalPodAutoscaler"},
	"keda.sh":                   {"ScaledObject"},
	"networking.k8s.io":         {"NetworkPolicy"},
	"policy":                    {"PodDisruptionBudget"},
	"rbac.authorization.k8s.io": {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
}
