package check

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// removedAPIs lists the kinds that charts still render under a version that is no longer served, by the minor version that removed it.
var removedAPIs = []struct {
	removedIn         int
	apiVersion, kinds string
}{
	{16, "extensions/v1beta1", "Deployment DaemonSet ReplicaSet NetworkPolicy PodSecurityPolicy"},
	{16, "apps/v1beta1", "Deployment StatefulSet"},
	{16, "apps/v1beta2", "Deployment DaemonSet ReplicaSet StatefulSet"},
	{22, "extensions/v1beta1", "Ingress"},
	{22, "networking.k8s.io/v1beta1", "Ingress IngressClass"},
	{22, "rbac.authorization.k8s.io/v1beta1", "Role RoleBinding ClusterRole ClusterRoleBinding"},
	{22, "apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"},
	{22, "admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"},
	{22, "apiregistration.k8s.io/v1beta1", "APIService"},
	{22, "scheduling.k8s.io/v1beta1", "PriorityClass"},
	{22, "storage.k8s.io/v1beta1", "CSIDriver StorageClass"},
	{25, "batch/v1beta1", "CronJob"},
	{25, "policy/v1beta1", "PodDisruptionBudget PodSecurityPolicy"},
	{25, "autoscaling/v2beta1", "HorizontalPodAutoscaler"},
	{25, "node.k8s.io/v1beta1", "RuntimeClass"},
	{26, "autoscaling/v2beta2", "HorizontalPodAutoscaler"},
	{26, "flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema PriorityLevelConfiguration"},
	{29, "flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema PriorityLevelConfiguration"},
	{32, "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema PriorityLevelConfiguration"},
}

// checkAPIs finds objects that the server cannot take. Where its version is not known, it is a current one.
func checkAPIs(c *checker) {
	for _, api := range removedAPIs {
		if c.server.Before(api.removedIn) {
			continue
		}
		kinds := strings.Fields(api.kinds)
		c.release.Parse(func(doc *yamldoc.Document) bool {
			return slices.Contains(kinds, doc.Kind()) && doc.Mentions(api.apiVersion)
		})
	}
	for _, o := range c.release.Parsed() {
		for _, api := range removedAPIs {
			if o.APIVersion() == api.apiVersion && slices.Contains(strings.Fields(api.kinds), o.Kind()) && !c.server.Before(api.removedIn) {
				stage := Install
				if o.IsTest() {
					stage = Test
				}
				c.predict(stage, blocked, aboutObject(finding.APIRemoved, o, "apiVersion", nil, api.apiVersion, api.removedIn))
			}
		}
	}
}

// dropUnservedFields makes the release what an older server would store.
func (c *checker) dropUnservedFields() {
	for _, w := range c.release.Workloads {
		for _, term := range w.AntiAffinity() {
			if c.server.Before(release.SinceAffinityMatchLabelKeys) {
				term.Node.Delete("matchLabelKeys", "mismatchLabelKeys")
			}
		}
	}
}
