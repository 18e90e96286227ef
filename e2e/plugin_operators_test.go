//go:build e2e

package e2e

import (
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// The rule on mode stands in for the operator's webhook.
const collectorDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: opentelemetrycollectors.opentelemetry.io}
spec:
  group: opentelemetry.io
  scope: Namespaced
  names: {kind: OpenTelemetryCollector, plural: opentelemetrycollectors}
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              mode: {type: string, x-kubernetes-validations: [{rule: self == oldSelf, message: does not support modification}]}
`

func TestPluginRefusesANewKindForARunningCollector(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		ns.Kubectl().WithStdin(collectorDefinition).Must("apply", "--server-side", "-f-")
		harness.Await(t, "the collectors' API", func() error {
			_, err := ns.Client.Discovery().ServerResourcesForGroupVersion("opentelemetry.io/v1beta1")
			return err
		})
		helm := withPlugin(t, ns.Helm(version))
		chart := harness.Chart(t, "{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {name: otel}, spec: {mode: deployment}}")
		helm.Must("reshape", "install", "otel", chart)

		convert := []string{"reshape", "upgrade", "otel", chart, "--set", "reshape.kind=DaemonSet"}
		remedy := "kubectl delete opentelemetrycollector.opentelemetry.io otel -n " + ns.Name
		helm.MustFail(remedy, convert...)
		expectText(t, helm.Must("history", "otel"), "!failed")
		ns.Kubectl().Must("delete", "opentelemetrycollector.opentelemetry.io", "otel")
		helm.Must(convert...)
		helm.Must(convert...)
		expectText(t, ns.Kubectl().Must("get", "opentelemetrycollectors", "-o=jsonpath={..spec.mode}"), "daemonset")

		// The way back is a change too.
		helm.MustFail("runs as a DaemonSet", "reshape", "upgrade", "otel", chart, "--reset-values")
		helm.MustFail("does not support modification", "reshape", "upgrade", "otel", chart, "--set", "reshape.allow={kind-immutable}")
	})
}
