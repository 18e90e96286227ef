package customresource

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// clusterReceivers report on the whole cluster, so each further pod repeats their data.
var clusterReceivers = []string{"k8s_cluster", "k8s_events", "k8sobjects", "k8s_objects"}

// runsOnceReason names a receiver that limits an OpenTelemetryCollector to one pod, or returns "".
func runsOnceReason(o *release.Object) string {
	if o.Kind() != "OpenTelemetryCollector" {
		return ""
	}
	config := o.Spec().Get("config")
	if config.Type() == yamldoc.String { // as in v1alpha1
		config, _ = yamldoc.Parse(config.Text()) // The operator reports bad YAML.
	}
	for _, pipeline := range config.Get("service", "pipelines").Fields() {
		for _, id := range pipeline.Get("receivers").Strings() {
			receiver, _, _ := strings.Cut(id, "/")
			if slices.Contains(clusterReceivers, receiver) && !config.Get("receivers", id, "k8s_leader_elector").Exists() {
				return "has the cluster-wide receiver " + id
			}
		}
	}
	return ""
}
