package customresource

import (
	"maps"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

type builtInEntry struct {
	key string
	// paths is a function so that a release without the kind pays nothing for it.
	paths func() valuesschema.CustomWorkload
}

// builtIn is the table that `customWorkloads` extends.
var builtIn = []builtInEntry{
	{"OpenTelemetryCollector.opentelemetry.io", collector},
	{"OpenTelemetryCollector.v1alpha1.opentelemetry.io", alphaCollector},
	{"Prometheus.monitoring.coreos.com", prometheus},
	{"PrometheusAgent.monitoring.coreos.com", prometheusAgent},
	{"Alertmanager.monitoring.coreos.com", alertmanager},
	{"Rollout.argoproj.io", rollout},
}

// sameNames maps each of the space-parted fields, below a prefix, to a field of the same name.
func sameNames(prefix, names string) map[string]string {
	fields := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		fields[prefix+name] = name
	}
	return fields
}

func probeTimings(probe string) map[string]string {
	const timings = "P.failureThreshold P.initialDelaySeconds P.periodSeconds P.successThreshold P.terminationGracePeriodSeconds P.timeoutSeconds"
	return sameNames("", strings.ReplaceAll(timings, "P.", probe+"."))
}

func alphaCollector() valuesschema.CustomWorkload {
	paths := valuesschema.CustomWorkload{
		Kind: valuesschema.CustomKind{
			Path: "mode", Required: true, Immutable: true,
			Values: map[string]string{"Deployment": "deployment", "DaemonSet": "daemonset", "StatefulSet": "statefulset"},
			Excludes: map[string][]string{
				"Deployment":  {"targetAllocator.enabled", "persistentVolumeClaimRetentionPolicy"},
				"DaemonSet":   {"targetAllocator.enabled,targetAllocator.allocationStrategy!=per-node", "persistentVolumeClaimRetentionPolicy"},
				"StatefulSet": {"targetAllocator.enabled,targetAllocator.allocationStrategy=per-node"},
			},
		},
		Replicas: "replicas", Autoscaler: "autoscaler", VolumeClaimTemplates: "volumeClaimTemplates",
		Strategy: map[string]string{"Deployment": "deploymentUpdateStrategy", "DaemonSet": "updateStrategy"},
		PDB:      valuesschema.CustomPDB{MaxUnavailable: "podDisruptionBudget.maxUnavailable", MinAvailable: "podDisruptionBudget.minAvailable"},
		PodFields: sameNames("spec.", "affinity hostNetwork initContainers nodeSelector priorityClassName shareProcessNamespace "+
			"terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes"),
		MainContainer: "otc-container", Ports: "ports",
		ContainerFields: sameNames("", "env envFrom image imagePullPolicy lifecycle resources securityContext volumeMounts"),
		PodLabels: map[string]string{
			"app.kubernetes.io/managed-by": "opentelemetry-operator",
			"app.kubernetes.io/component":  "opentelemetry-collector",
			"app.kubernetes.io/instance":   "$(namespace).$(name)",
		},
	}
	maps.Copy(paths.PodFields, map[string]string{
		"metadata.labels":         "/metadata.labels", // the operator copies the resource's labels to its pods
		"metadata.annotations":    "podAnnotations",
		"spec.containers":         "additionalContainers",
		"spec.securityContext":    "podSecurityContext",
		"spec.serviceAccountName": "serviceAccount",
	})
	maps.Copy(paths.ContainerFields, probeTimings("livenessProbe"))
	return paths
}

func collector() valuesschema.CustomWorkload {
	paths := alphaCollector()
	paths.Strategy["DaemonSet"] = "daemonSetUpdateStrategy"
	maps.Copy(paths.PodFields, sameNames("spec.", "dnsPolicy hostAliases hostPID hostUsers"))
	paths.PodFields["spec.dnsConfig"] = "podDnsConfig"
	maps.Copy(paths.ContainerFields, probeTimings("readinessProbe"))
	maps.Copy(paths.ContainerFields, probeTimings("startupProbe"))
	return paths
}

// prometheusOperator is what its three kinds share. app is the value of the pods' name label.
func prometheusOperator(app, container string) valuesschema.CustomWorkload {
	paths := valuesschema.CustomWorkload{
		Kind:     valuesschema.CustomKind{Default: "StatefulSet"},
		Replicas: "replicas", VolumeClaimTemplates: "storage",
		PodFields: sameNames("spec.", "affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks hostAliases "+
			"hostNetwork hostUsers imagePullSecrets initContainers nodeSelector priorityClassName schedulerName securityContext "+
			"serviceAccountName terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes"),
		MainContainer: container, OtherContainers: []string{"config-reloader"}, InitContainers: []string{"init-config-reloader"}, MergesContainers: true,
		ContainerFields: sameNames("", "image imagePullPolicy resources volumeMounts"),
		PodLabels: map[string]string{
			"app.kubernetes.io/managed-by": "prometheus-operator",
			"app.kubernetes.io/name":       app,
			"app.kubernetes.io/instance":   "$(name)",
		},
	}
	paths.PodFields["metadata.labels"] = "podMetadata.labels"
	paths.PodFields["metadata.annotations"] = "podMetadata.annotations"
	return paths
}

func prometheus() valuesschema.CustomWorkload {
	paths := prometheusOperator("prometheus", "prometheus")
	paths.Shards, paths.OptionalContainers = "shards", map[string]string{"thanos-sidecar": "thanos"}
	paths.PodLabels["prometheus"] = "$(name)"
	paths.PodLabels["operator.prometheus.io/name"] = "$(name)"
	return paths
}

func prometheusAgent() valuesschema.CustomWorkload {
	paths := prometheusOperator("prometheus-agent", "prometheus")
	paths.PodLabels["operator.prometheus.io/name"] = "$(name)"
	paths.Shards = "shards"
	paths.Kind.Path, paths.Kind.Immutable = "mode", true // The operator would leave the old workload running.
	paths.Kind.Needs = map[string]string{"DaemonSet": "the alpha feature gate PrometheusAgentDaemonSet"}
	paths.Kind.Values = map[string]string{"StatefulSet": "StatefulSet", "DaemonSet": "DaemonSet"}
	paths.Kind.Excludes = map[string][]string{"DaemonSet": strings.Fields("shards,shards!=1 shardingStrategy persistentVolumeClaimRetentionPolicy " +
		"scrapeConfigSelector scrapeConfigNamespaceSelector probeSelector probeNamespaceSelector " +
		"serviceMonitorSelector serviceMonitorNamespaceSelector additionalScrapeConfigs")}
	return paths
}

func alertmanager() valuesschema.CustomWorkload {
	paths := prometheusOperator("alertmanager", "alertmanager")
	paths.PodLabels["alertmanager"] = "$(name)"
	return paths
}

func rollout() valuesschema.CustomWorkload {
	return valuesschema.CustomWorkload{
		Replicas: "replicas", RollingUpdate: "strategy.canary", PodTemplate: "template",
		KeepsOldPods: []string{"strategy.blueGreen", "strategy.canary.trafficRouting"},
		Selector:     "selector", ControllerLabel: release.RolloutRevisionLabel,
	}
}
