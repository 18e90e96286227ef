package argocd

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
`

func annotated(apiVersion, kind, annotations string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: web, annotations: {%s}}}\n", apiVersion, kind, annotations)
}

func TestOrderSync(t *testing.T) {
	const daemonSet, local = "kind: DaemonSet", "kind: DaemonSet, service: {internalTrafficPolicy: ByKind}"
	withPod := func(fields string) string { return strings.Replace(web, "image: web}]", fields, 1) }
	withPVC := withPod("image: web}]\n      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	recreating := strings.Replace(withPVC, "spec:", "spec:\n  strategy: {type: Recreate}", 1)
	client := func(kind, fields string) string {
		pod := "template: {spec: {containers: [{name: web, " + fields + "}], volumes: [{name: backup, persistentVolumeClaim: {claimName: web}}]}}"
		if kind == "CronJob" {
			pod = "jobTemplate: {spec: {" + pod + "}}"
		}
		return web + "---\n{apiVersion: batch/v1, kind: " + kind + ", metadata: {name: client}, spec: {" + pod + "}}\n"
	}
	config := func(kind, data string) string {
		return client("Job", "envFrom: [{configMapRef: {name: client}}]") + "---\n{apiVersion: v1, kind: " + kind + ", metadata: {name: client}, data: {a: '" + data + "'}}\n"
	}
	pvc := annotated("v1", "PersistentVolumeClaim", "")
	for _, test := range []struct {
		name, manifests, settings string
		noWaves                   bool
		// want has each object's kind, wave, sync options and the start of its warning.
		want string
	}{
		{name: "no conversion", manifests: web, want: "Deployment PruneLast=true; Service"},
		{name: "conversion", manifests: web, settings: daemonSet, want: "DaemonSet -1 PruneLast=true; Service -1"},
		{name: "waves off", manifests: web, settings: local, noWaves: true, want: "DaemonSet PruneLast=true; Service"},
		{name: "added headless Service", manifests: web, settings: "kind: StatefulSet", want: "Service -1 PruneLast=true; StatefulSet -1 PruneLast=true; Service -1"},
		{
			name: "the chart's options", manifests: strings.Replace(web, "{name: web}", "{name: web, annotations: {"+syncOptionsAnnotation+": Replace=true}}", 1),
			want: "Deployment Replace=true,PruneLast=true; Service",
		},
		{
			name: "Local waits, with its routes", manifests: web + annotated("networking.k8s.io/v1", "Ingress", ""), settings: local,
			want: "DaemonSet -2 PruneLast=true; Service -1; Ingress -1",
		},
		{
			name: "the chart's own Local", manifests: strings.Replace(web, "ports: [{port: 80}]", "internalTrafficPolicy: Local", 1), settings: daemonSet,
			want: "DaemonSet -1 PruneLast=true; Service -1",
		},
		{
			name: "a load balancer checks its nodes", manifests: strings.Replace(web, "ports:", "type: LoadBalancer, ports:", 1), settings: "kind: DaemonSet, service: {externalTrafficPolicy: ByKind}",
			want: "DaemonSet -1 PruneLast=true; Service -1",
		},
		{name: "pods that need their Service", manifests: withPod(`image: web, args: ["--publish-service=$(POD_NAMESPACE)/web"]}]`), settings: local, want: "refused"},
		{name: "a client's argument", manifests: client("Job", "args: [--server=web.shop.svc]"), settings: local, want: "refused"},
		{name: "a client's variable", manifests: client("Job", "env: [{name: HOST, value: web}]"), settings: local, want: "refused"},
		{name: "a client's ConfigMap", manifests: config("ConfigMap", "url: http://web/api"), settings: local, want: "refused"},
		{name: "a client's Secret", manifests: config("Secret", base64.StdEncoding.EncodeToString([]byte("me@web:80"))), settings: local, want: "refused"},
		{
			name: "no client", manifests: config("ConfigMap", "the web http://web-2:80 my-web:80 /etc/web.yaml") + pvc, settings: local,
			want: "DaemonSet -2 PruneLast=true; Service -1; Job -2; ConfigMap -2; PersistentVolumeClaim -2",
		},
		{
			name: "a client in a later wave", settings: local,
			manifests: strings.Replace(client("Job", "args: [web]"), "{name: client}", "{name: client, annotations: {"+syncWaveAnnotation+`: "1"}}`, 1),
			want:      "DaemonSet -2 PruneLast=true; Service -1; Job -1",
		},
		{
			name: "a PVC that binds at a CronJob's first run", manifests: client("CronJob", "args: [web]") + pvc, settings: local,
			want: "DaemonSet -2 PruneLast=true; Service -1; CronJob -2; PersistentVolumeClaim -1",
		},
		{
			name: "what OpenTelemetry injects", settings: daemonSet,
			manifests: web + annotated("opentelemetry.io/v1alpha1", "Instrumentation", "") + "---\n{apiVersion: opentelemetry.io/v1beta1, kind: OpenTelemetryCollector, metadata: {name: agent}, spec: {mode: sidecar}}",
			want:      "DaemonSet -1 PruneLast=true; Service -1; Instrumentation -1; OpenTelemetryCollector -1",
		},
		{
			name: "the chart's waves and hooks", settings: daemonSet,
			manifests: web + annotated("v1", "Secret", syncWaveAnnotation+`: "-2"`) + annotated("v1", "ConfigMap", syncWaveAnnotation+`: "3", `+hookAnnotation+": Sync") +
				annotated("v1", "ServiceAccount", "helm.sh/hook: pre-install") + annotated("v1", "LimitRange", hookAnnotation+": PreSync") + annotated("opentelemetry.io/v1alpha1", "TargetAllocator", ""),
			want: "DaemonSet -6 PruneLast=true; Service -6; Secret -8; ConfigMap -3; ServiceAccount; LimitRange; TargetAllocator",
		},
		{name: "a volume on one node", manifests: withPVC, want: "Deployment PruneLast=true After a change; Service"},
		{name: "a sole writer", manifests: recreating, want: "Deployment A change of; Service"},
		{name: "a single pod", manifests: strings.Replace(web, "spec:", "spec:\n  strategy: {type: Recreate}", 1), settings: "kind: StatefulSet", want: "Service PruneLast=true; StatefulSet A change of; Service"},
		{name: "a single pod that may multiply", manifests: strings.Replace(web, "spec:", "spec:\n  strategy: {type: Recreate}", 1), settings: daemonSet + ", allow: [runs-once]", want: "DaemonSet -1 PruneLast=true; Service -1"},
		{name: "several pods", manifests: strings.Replace(web, "spec:", "spec:\n  replicas: 2\n  strategy: {type: Recreate}", 1), want: "PodDisruptionBudget; Deployment PruneLast=true; Service"},
		{name: "a StatefulSet's sole writer", manifests: strings.Replace(withPVC, "Deployment", "StatefulSet", 1), settings: "kind: Deployment", want: "Deployment A change of; Service"},
		{name: "a converted sole writer", manifests: recreating, settings: "kind: StatefulSet", want: "Service PruneLast=true; StatefulSet A change of; Service"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var values settings.Values
			if err := yaml.Unmarshal([]byte("reshape: {"+test.settings+"}"), &values.Tree); err != nil {
				t.Fatal(err)
			}
			result := rules.Run(rules.Input{Manifests: [][]byte{[]byte(test.manifests)}, Values: values})
			if err := result.Findings.Err(); err != nil {
				t.Fatal(err)
			}
			ordered, err := (&Application{Args: helmcli.Args{}.With("namespace", "shop"), syncWaves: !test.noWaves}).OrderSync([]byte(test.manifests), result.Release.Bytes(0))
			var got []string
			if err != nil {
				got = append(got, "refused")
			}
			for _, o := range release.ReadStored(ordered, "").Parsed() {
				warning := strings.Fields(o.Annotation(warningAnnotation))
				words := append([]string{o.Kind(), o.Annotation(syncWaveAnnotation), o.Annotation(syncOptionsAnnotation)}, warning[:min(3, len(warning))]...)
				got = append(got, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
			}
			if want := strings.Split(test.want, "; "); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("got %q (%v), want %q", got, err, want)
			}
		})
	}
}
