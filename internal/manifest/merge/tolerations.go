package merge

import (
	"cmp"
	"fmt"

	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// tolerationKey is the merge key of the tolerations in a pod override. Kubernetes gives them none,
// but replacing them to add one would take the pods off nodes that they run on.
const tolerationKey = "the taint"

const tolerationType kubeschema.Type = "v1.Toleration"

// listType is typ.List for a patch whose root has the given type.
func listType(root, typ kubeschema.Type) (mergeKey string, items kubeschema.Type) {
	mergeKey, items, _ = typ.List()
	if root == kubeschema.PodTemplate && items == tolerationType {
		mergeKey = tolerationKey
	}
	return mergeKey, items
}

// toleratedTaint is equal for tolerations that differ at most in tolerationSeconds.
func toleratedTaint(toleration *yamldoc.Node) string {
	return fmt.Sprintf("%s %s %s:%s", toleration.Get("key").Text(), cmp.Or(toleration.Get("operator").Text(), "Equal"),
		toleration.Get("value").Text(), toleration.Get("effect").Text())
}
