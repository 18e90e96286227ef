package krm

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Annotations that kustomize and kpt put on items.
const (
	internalPrefix = "internal.config.kubernetes.io/"

	localConfigAnnotation   = "config.kubernetes.io/local-config"
	pathAnnotation          = internalPrefix + "path"
	indexAnnotation         = internalPrefix + "index"
	previousKindsAnnotation = internalPrefix + "previousKinds"
	previousNamesAnnotation = internalPrefix + "previousNames"
	prefixesAnnotation      = internalPrefix + "prefixes"
	suffixesAnnotation      = internalPrefix + "suffixes"
	// helmGeneratedAnnotation keeps kustomize from giving an object the kustomization's namespace.
	helmGeneratedAnnotation = internalPrefix + "helm-generated"
)

// identityAnnotations tie an item to one object of the input. kpt refuses two items at one index of a file.
var identityAnnotations = []string{
	pathAnnotation, indexAnnotation, internalPrefix + "id", internalPrefix + "annotations-migration-resource-id",
	"config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id", "kustomize.config.k8s.io/id",
}

func annotation(item *yamldoc.Node, key string) string {
	return item.Get("metadata", "annotations", key).Text()
}

// isLocalConfig is true of what never reaches a cluster, such as a Kptfile.
func isLocalConfig(item *yamldoc.Node) bool {
	return !slices.Contains([]string{"", "false"}, annotation(item, localConfigAnnotation))
}

// markAdded makes an added object a new item, which stays in the namespace of the one that it was made for.
// It may be a copy of an item: a workload under its old kind, for handoverFrom.
func markAdded(added, beside *yamldoc.Node) {
	if added.Get("metadata", "annotations").Delete(identityAnnotations...) {
		added.Prune("metadata", "annotations")
	}
	if value := annotation(beside, helmGeneratedAnnotation); value != "" {
		added.Ensure("metadata", "annotations").Set(helmGeneratedAnnotation, value)
	}
}

// trackKind rewrites kustomize's record of an item's kind. kustomize chooses by that record which references
// to rename: it would leave the serviceName of a StatefulSet that it took for a Deployment.
func trackKind(item *yamldoc.Node, oldKind string) {
	kind, previous := item.Get("kind").Text(), annotation(item, previousKindsAnnotation)
	if kind != oldKind && previous != "" {
		kinds := slices.Repeat([]string{kind}, strings.Count(previous, ",")+1)
		item.Get("metadata", "annotations").Set(previousKindsAnnotation, strings.Join(kinds, ","))
	}
}
