//go:build e2e

package e2e

import (
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// The API server gives each of these a rollingUpdate that the chart does not have.
const strategyTemplate = `
{{- range $kind, $field := dict "Deployment" "strategy" "StatefulSet" "updateStrategy" }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {name: {{ lower $kind }}}
spec:
  {{- with get $.Values $field }}
  {{ $field }}: {type: {{ . }}}
  {{- end }}
  selector: {matchLabels: {app: {{ $kind }}}}
  template:
    metadata: {labels: {app: {{ $kind }}}}
    spec: {containers: [{name: app, image: app}]}
{{- end }}
`

func TestPluginTakesALiveWorkloadOffRollingUpdates(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, strategyTemplate)
		expect := func(strategies ...string) {
			t.Helper()
			expectText(t, ns.Kubectl().Must("get", "deployments,statefulsets", "-o=jsonpath={..strategy} {..updateStrategy}"), strategies...)
		}
		const stopped, rolling = `{"type":"Recreate"} {"type":"OnDelete"}`, `"maxSurge":"25%"`
		upgrade := helm.With("--reset-values")
		helm.Must("reshape", "install", "web", chart)

		upgrade.Must("reshape", "upgrade", "web", chart, "--set", "strategy=Recreate,updateStrategy=OnDelete")
		expect(stopped)
		upgrade.Must("reshape", "upgrade", "web", chart)
		expect(rolling)
		helm.Must("reshape", "rollback", "web")
		expect(stopped)
		upgrade.Must("reshape", "upgrade", "web", chart)
		bySetting := []string{"reshape", "upgrade", "web", chart, "--set", "reshape.workloads.deployment.strategy.type=Recreate"}
		upgrade.Must(bySetting...)
		expect(`{"type":"Recreate"}`)
		if version == harness.Helm3 {
			return
		}
		expectText(t, helm.Must("get", "metadata", "web"), "server-side apply")

		// What someone else has set is not Helm's to remove.
		upgrade.Must("reshape", "upgrade", "web", chart)
		ns.Kubectl().Must("patch", "deployment", "deployment", "-p", `{"spec": {"strategy": {"rollingUpdate": {"maxSurge": 3}}}}`)
		expectText(t, upgrade.MustFail("--server-side=false", bySetting...).Stderr, "kubectl-patch")
		expectText(t, helm.Must("history", "web"), "!failed")
		upgrade.With("--server-side=false").Must(bySetting...)
		expect(`{"type":"Recreate"}`)
	})
}
