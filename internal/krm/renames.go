package krm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// renames finds items by any name that they have had. kustomize renames objects before it calls a function,
// and the references to them only afterwards, so the rules would miss a workload's autoscaler, PVC or ServiceAccount.
type renames map[kindAndName][]*yamldoc.Node

type kindAndName struct{ kind, name string }

func renamesIn(items []*yamldoc.Node) renames {
	r := renames{}
	for _, item := range items {
		names := append(strings.Split(annotation(item, previousNamesAnnotation), ","), item.Get("metadata", "name").Text())
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if key := (kindAndName{item.Get("kind").Text(), name}); name != "" {
				r[key] = append(r[key], item)
			}
		}
	}
	return r
}

// follow returns a copy of an item in which the references that rules read have their targets' present names.
func (r renames) follow(item *yamldoc.Node) *yamldoc.Node {
	item = item.Clone()
	for node := range item.Get("spec").Walk() {
		switch node.Key() {
		case release.ScaleTarget, release.Target, release.WorkloadTarget, release.AutoscalerTarget:
			r.update(item, cmp.Or(node.Get("kind").Text(), release.Deployment.Name), node.Get("name"))
		case "persistentVolumeClaim":
			r.update(item, "PersistentVolumeClaim", node.Get("claimName"))
		case "serviceAccountName", "serviceAccount":
			r.update(item, "ServiceAccount", node)
		case "configMap", "configMapRef", "configMapKeyRef":
			r.update(item, "ConfigMap", node.Get("name"))
		case "secret", "secretRef", "secretKeyRef":
			r.update(item, "Secret", cmp.Or(node.Get("secretName"), node.Get("name")))
		}
	}
	r.update(item, "Service", item.Get("spec", "serviceName"))
	return item
}

func (r renames) update(from *yamldoc.Node, kind string, name *yamldoc.Node) {
	targets := slices.DeleteFunc(slices.Clone(r[kindAndName{kind, name.Text()}]), func(target *yamldoc.Node) bool {
		return !release.SameNamespace(target.Get("metadata", "namespace").Text(), from.Get("metadata", "namespace").Text())
	})
	// One base that is used twice gives namesakes. The target is the one that was renamed as the referrer was.
	if len(targets) > 1 {
		targets = slices.DeleteFunc(targets, func(target *yamldoc.Node) bool {
			return annotation(target, prefixesAnnotation) != annotation(from, prefixesAnnotation) ||
				annotation(target, suffixesAnnotation) != annotation(from, suffixesAnnotation)
		})
	}
	if len(targets) == 1 {
		name.Assign(targets[0].Get("metadata", "name").Text())
	}
}
