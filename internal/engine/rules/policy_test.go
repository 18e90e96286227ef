package rules_test

import (
	"strconv"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
)

var single = edited(web, "replicas: 3", "replicas: 1")

func TestACountFromOutsideIsNeverWritten(t *testing.T) {
	chart := edited(web, "  replicas: 3\n", "")
	const everywhere, byName = "reshape.minReplicas=2", "reshape.workloads.web.minReplicas=2"
	for name, test := range map[string]struct{ set, stored, live, want string }{
		"scaled up":              {everywhere, chart, "9", "!replicas:"},
		"turned off":             {everywhere, chart, "0", "!replicas:"},
		"not scaled yet":         {everywhere, chart, "1", "!replicas:"},
		"named":                  {byName, chart, "1", "replicas: 2"},
		"named and scaled up":    {byName, chart, "9", "!replicas:"},
		"named, written, scaled": {byName, edited(web, "replicas: 3", "replicas: 2"), "9", "replicas: 2"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := running(test.stored)
			cluster.Workloads = release.ReadStored([]byte(edited(web, "replicas: 3", "replicas: "+test.live)), "shop").Workloads
			output, _ := reshape(t, chart, cluster, test.set)
			expect(t, output, test.want)
		})
	}
}

// The volumes and ports are those of the public charts that the cases are named for.
func TestADataStoreIsNotDoubled(t *testing.T) {
	pod := func(container, volumes string) string {
		return edited(single, `image: "web:1"}]`, container+"}]\n      volumes: ["+volumes+"]")
	}
	mounting := func(name, path, source string) string {
		return pod("image: app, volumeMounts: [{name: "+name+", mountPath: "+path+"}]", "{name: "+name+", "+source+"}")
	}
	const emptyDir, hostPath = "emptyDir: {}", "hostPath: {path: /srv}"
	for name, test := range map[string]struct{ chart, reason string }{
		"argocd-redis":       {pod("image: app, ports: [{containerPort: 6379}]", ""), "port 6379"},
		"argocd-dex-server":  {pod("image: ghcr.io/dexidp/dex:v2", ""), "runs dex"},
		"no declared port":   {pod("image: 'mirror:5000/postgres:17@sha256:00'", ""), "runs postgres"},
		"a sidecar":          {single + "      initContainers: [{name: cache, image: redis, restartPolicy: Always}]", "runs redis"},
		"waits for one":      {single + "      initContainers: [{name: wait, image: redis}]", ""},
		"grafana":            {mounting("storage", "/var/lib/grafana", emptyDir), "volume storage"},
		"openldap":           {mounting("data", "/etc/ldap/slapd.d", emptyDir), "volume data"},
		"sonarqube":          {mounting("sonarqube", "/opt/sonarqube/data", emptyDir), "volume sonarqube"},
		"pushgateway":        {mounting("storage-volume", "/data", emptyDir), "volume storage-volume"},
		"only the path":      {mounting("app", "/var/lib/app", emptyDir), "volume app"},
		"a PVC for each pod": {mounting("appData", "/app", "ephemeral: {volumeClaimTemplate: {}}"), "volume appData"},
		"a hostPath":         {mounting("files", "/files", hostPath), "volume files"},
		"only read":          {mounting("data", "/data, readOnly: true", hostPath), ""},
		"a ConfigMap":        {mounting("data", "/data", "configMap: {name: data}"), ""},
		"metrics-server":     {mounting("tmp", "/tmp", emptyDir), ""},
		"argocd-server":      {mounting("plugins-home", "/home/argocd", emptyDir), ""},
		"bitnami-nginx":      {mounting("empty-dir", "/opt/bitnami/nginx/logs", emptyDir), ""},
		"tempo-distributor":  {mounting("tempo-distributor-store", "/var/tempo", emptyDir), ""},
		"mongodb-exporter":   {pod("image: percona/mongodb_exporter, ports: [{containerPort: 9216}]", ""), ""},
		"already runs twice": {edited(mounting("data", "/data", emptyDir), "replicas: 1", "replicas: 2"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			output, findings := reshape(t, test.chart, nil, "reshape.minReplicas=3")
			if test.reason == "" {
				expect(t, output, "replicas: 3")
			} else {
				expect(t, output+messages(findings), "replicas: 1", test.reason)
			}
		})
	}
}

func TestMinReplicasStopsAtWhatCanStart(t *testing.T) {
	hostPort := edited(single, `"web:1"`, "web, ports: [{containerPort: 80, hostPort: 80}]")
	perZone := single + `      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: web}}}]}}`
	for name, test := range map[string]struct {
		chart       string
		nodes, want int
	}{
		"shares a node":   {single, 2, 5},
		"no nodes yet":    {hostPort, 0, 5},
		"one node":        {hostPort, 1, 1},
		"two nodes":       {hostPort, 2, 2},
		"enough nodes":    {hostPort, 6, 5},
		"the host's net":  {single + "      hostNetwork: true", 3, 3},
		"two zones":       {perZone, 6, 2},
		"two GPUs a node": {edited(single, `"web:1"`, "web, resources: {limits: {example.com/gpu: 1}}"), 2, 4},
		"needs a spare":   {edited(hostPort, "replicas: 1", "replicas: 1\n  strategy: {rollingUpdate: {maxUnavailable: 0}}"), 3, 2},
		"never lowered":   {edited(hostPort, "replicas: 1", "replicas: 3"), 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := running()
			cluster.Nodes = []*release.Node{{Name: "another tier"}}
			for i := range test.nodes {
				cluster.Nodes = append(cluster.Nodes, &release.Node{
					Name: strconv.Itoa(i), Labels: map[string]string{"tier": "front", "zone": strconv.Itoa(i % 2)}, Allocatable: release.Resources{"example.com/gpu": 2000},
				})
			}
			output, findings := reshape(t, test.chart, cluster, "reshape.minReplicas=5")
			expect(t, output, "replicas: "+strconv.Itoa(test.want))
			if test.want < 5 {
				expect(t, messages(findings), "replicas-left")
			}
		})
	}
}

// withDefaults returns the manifests and then the findings.
func withDefaults(chart, live string, cluster *release.Cluster, set ...string) string {
	result := rules.Run(rules.Input{
		Manifests: [][]byte{[]byte(chart)}, Values: settings.Arguments{Set: set}.Values(), Cluster: cluster, Live: release.ReadStored([]byte(live), "shop").Parsed(),
	})
	return string(result.Release.Bytes(0)) + messages(result.Findings)
}

func TestDefaultPullSecretsKeepTheInheritedOnes(t *testing.T) {
	const account = "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: default}\n"
	const vendor, warning = account + "imagePullSecrets: [{name: vendor}]\n", "pull-secrets-replaced"
	for name, test := range map[string]struct {
		chart, live, stored string
		want                []string
	}{
		"in the cluster":       {web, vendor, web, []string{"name: vendor", "!" + warning}},
		"added to the chart's": {web + account, vendor, web + account, []string{"name: vendor", "!" + warning}},
		"the chart replaces":   {web + edited(vendor, "vendor", "own"), vendor, web, []string{"!vendor"}},
		"the chart removes":    {web + account, vendor, web + vendor, []string{"!vendor"}},
		"none to inherit":      {web, account, web, []string{"!" + warning}},
		"unknown":              {web, "", web, []string{warning, "ServiceAccount/default"}},
		"the pod has its own":  {web + "      imagePullSecrets: [{name: own}]\n", vendor, web, []string{"!vendor", "!" + warning}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, withDefaults(test.chart, test.live, running(test.stored), "reshape.podDefaults.spec.imagePullSecrets[0].name=registry"), append(test.want, "name: registry")...)
		})
	}
}

func TestADefaultRequestDrivesNoAutoscaler(t *testing.T) {
	const target = "metadata: {name: scaler}\nspec:\n  scaleTargetRef: {kind: Deployment, name: web}\n  "
	const hpa, keda = "---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\n" + target, "---\napiVersion: keda.sh/v1alpha1\nkind: ScaledObject\n" + target
	const cpu = hpa + "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]\n"
	const rollout = "---\napiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: canary}\nspec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n"
	noCPU, noMemory, all := []string{"!10m", "!20m", "32Mi", "64Mi", "pod-default-left-out"}, []string{"10m", "20m", "!32Mi", "!64Mi"}, []string{"10m", "20m", "32Mi", "64Mi"}
	for name, test := range map[string]struct {
		chart, live string
		want        []string
	}{
		"helm create":         {web + cpu, "", noCPU},
		"outside the release": {web, cpu, noCPU},
		"no metrics":          {web + hpa, "", noCPU},
		"v2beta1":             {web + hpa + "metrics: [{resource: {name: memory, targetAverageUtilization: 80}}]", "", noMemory},
		"one container":       {web + edited(cpu, "resource: {name: cpu", "containerResource: {container: web, name: memory"), "", noMemory},
		"KEDA":                {web + keda + "triggers: [{type: memory, metricType: Utilization}]", "", noMemory},
		"older KEDA":          {web + keda + "triggers: [{type: cpu, metadata: {type: Utilization}}]", "", noCPU},
		"through a Rollout":   {web + rollout + edited(cpu, "Deployment, name: web", "Rollout, name: canary"), "", noCPU},
		"a queue":             {web + keda + "triggers: [{type: kafka}]", "", all},
		"an absolute value":   {web + edited(cpu, "Utilization, averageUtilization: 80", "AverageValue, averageValue: 1"), "", all},
		"another workload":    {web + edited(cpu, "name: web", "name: other"), "", all},
		"the chart's request": {edited(web, `"web:1"`, "web, resources: {requests: {cpu: 15m}}") + cpu, "", []string{"15m", "20m"}},
	} {
		t.Run(name, func(t *testing.T) {
			const container = "reshape.podDefaults.spec.containers[0]."
			expect(t, withDefaults(test.chart, test.live, running(), container+"name=*", container+"resources.requests.cpu=10m", container+"resources.limits.cpu=20m",
				container+"resources.requests.memory=32Mi", container+"resources.limits.memory=64Mi"), test.want...)
		})
	}
}
