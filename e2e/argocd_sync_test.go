//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

const argoCDChart = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: "{{ .Release.Namespace }}"}
      serviceAccountName: web
      containers: [{name: web, image: {{ .Values.image }}, ports: [{containerPort: 80, hostPort: {{ .Values.hostPort }}}]}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: test, labels: {app: web}, annotations: {helm.sh/hook: test}}
spec: {restartPolicy: Never, containers: [{name: test, image: test}]}
`

// application is the manual's Application, aimed at a namespace with three nodes.
type application struct {
	*harness.Namespace
	t          *testing.T
	argo       harness.Command // kubectl in the Application's own namespace
	repository string
}

func newApplication(t *testing.T, cluster *harness.Cluster, repository string) application {
	t.Parallel()
	ns := cluster.Namespace(t, 3)
	return application{Namespace: ns, t: t, argo: ns.Kubectl(), repository: repository}
}

// apply gives the Application another `helm` or `plugin`, or with "" the manual's own.
func (a application) apply(tool string) {
	a.t.Helper()
	text := strings.NewReplacer(", namespace: argocd", "", "https://kubernetes.default.svc", a.Config.Host,
		"namespace: shop", "namespace: "+a.Name, "https://git.example.com/shop.git", "file://"+a.repository,
	).Replace(docBlocks(a.t, "argocd.md", "## Write an Application", "yaml")[0])
	if tool != "" {
		text = text[:strings.Index(text, "plugin:")] + tool
	}
	a.argo.WithStdin(text).Must("apply", "-f", "-")
}

// withValues is a `plugin` for apply.
func withValues(values string) string {
	return fmt.Sprintf("plugin: {name: helm-reshape, parameters: [{name: values, string: %q}]}", values)
}

func (a application) awaitStatus(path, want string) {
	a.t.Helper()
	harness.Await(a.t, path+" to say "+want, func() error {
		if got := a.argo.Must("get", "application", "web", "-o", "jsonpath={.status."+path+"}"); !strings.Contains(got, want) {
			return fmt.Errorf("the Application has %s", a.argo.Must("get", "application", "web", "-o", "jsonpath={.status}"))
		}
		return nil
	})
}

// awaitOnly waits until the sync has ended with one workload, and returns its pods.
func (a application) awaitOnly(kind string) []corev1.Pod {
	a.t.Helper()
	harness.Await(a.t, "only a "+kind, func() error {
		if got := a.Kubectl().Must("get", "deployments,daemonsets,statefulsets", "-o", "jsonpath={.items[*].kind}"); got != kind {
			return fmt.Errorf("there are %q, and the Application has %s", got, a.argo.Must("get", "application", "web", "-o", "jsonpath={.status}"))
		}
		return nil
	})
	a.awaitStatus("operationState.phase", "Succeeded")
	a.awaitStatus("sync.status", "Synced")
	return a.AwaitRollout(kind, "web", 3)
}

// switchTo fails the test if ready endpoints fall below 3, or the Service turns Local before the new pods are ready.
func (a application) switchTo(kind, tool string, local bool) {
	a.t.Helper()
	traffic, changes := a.WatchTraffic("web", 3), a.Record(a.Core("pods"), a.Core("services"))
	a.apply(tool)
	a.awaitOnly(kind)
	moments := traffic.Until(3)
	a.t.Logf("to %s, {ready nodes local}: %v", kind, moments)
	if moments[len(moments)-1].Local != local || slices.ContainsFunc(moments, func(m harness.Moment) bool { return m.Ready < 3 }) {
		a.t.Error("the switch lost an endpoint, or left the wrong traffic policy")
	}
	ready := map[string]bool{}
	for _, event := range changes.Events() {
		switch object := event.Object.(type) {
		case *corev1.Pod:
			if harness.WorkloadOf(*object) == kind+"/web" && harness.IsReady(*object) {
				ready[object.Name] = true
			}
		case *corev1.Service:
			if local && *object.Spec.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal && len(ready) < 3 {
				a.t.Errorf("the Service was Local with %d new pods ready", len(ready))
			}
		}
	}
}

func TestArgoCDSyncs(t *testing.T) {
	if !isolated(t) {
		return
	}
	cluster := harness.SharedCluster(t)
	startArgoCD(t, cluster)
	repository := harness.WriteFiles(t, t.TempDir(), map[string]string{
		"charts/web/Chart.yaml":         "{apiVersion: v2, name: web, version: 0.1.0, dependencies: [{name: extra, version: 1.0.0, repository: '" + serveDependency(t, "extra", "") + "'}]}",
		"charts/web/values.yaml":        "{image: web, hostPort: 0}",
		"charts/web/templates/all.yaml": argoCDChart,
		"environments/production.yaml":  "image: production",
	})
	git := harness.NewCommand(t, "/bin/sh")
	git.Must("-ec", `cd "$0"; git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm chart`, repository)

	t.Run("installs outside Argo CD's namespace, and switches", func(t *testing.T) {
		app := newApplication(t, cluster, repository)
		app.apply("")
		expectText(t, app.awaitOnly("DaemonSet")[0].Spec.Containers[0].Image, "production")
		expectText(t, app.Kubectl().Must("get", "configmaps,pods", "-o", "name"), "configmap/extra", "!pod/test")
		app.switchTo("Deployment", withValues("reshape: {service: {internalTrafficPolicy: ByKind}}"), false)
		app.switchTo("StatefulSet", withValues("reshape: {kind: StatefulSet}"), false)
	})

	t.Run("takes up the plugin and switches in one sync", func(t *testing.T) {
		app := newApplication(t, cluster, repository)
		app.argo = harness.NewCommand(t, app.argo.Path).WithEnv("KUBECONFIG="+cluster.Kubeconfig).With("--namespace", "argocd")
		app.apply("helm: {}")
		app.awaitOnly("Deployment")
		app.switchTo("DaemonSet", "", true)
	})

	t.Run("takes up the plugin with no restart, and says when there is no room", func(t *testing.T) {
		app := newApplication(t, cluster, repository)
		app.apply("helm: {values: 'hostPort: 80'}")
		app.awaitOnly("Deployment")
		traffic := app.WatchTraffic("web", 3)
		app.apply(withValues("{hostPort: 80, reshape: {antiAffinity: {mode: keep}}}"))
		app.Kubectl().Must("wait", "deployment/web", `--for=jsonpath={.metadata.annotations.argocd\.argoproj\.io/sync-options}`, "--timeout", harness.Patience.String())
		app.awaitOnly("Deployment")
		expectText(t, app.Kubectl().Must("get", "deployment/web", "-o", "yaml"), `deployment.kubernetes.io/revision: "1"`)

		app.apply(withValues("{hostPort: 80, reshape: {kind: DaemonSet}}"))
		app.awaitStatus("operationState.message", "waiting for healthy state of apps/DaemonSet/web")
		app.AwaitUnschedulable("helm-reshape/kind=DaemonSet")
		expectText(t, app.Kubectl().Must("get", "daemonset/web", "-o", `jsonpath={.metadata.annotations.helm-reshape/switch-warning}`), "the host port 80/TCP")
		if moments := traffic.SoFar(); len(moments) != 1 {
			t.Errorf("the old pods went through %v", moments)
		}
		for left := 2; left >= 0; left-- {
			app.Kubectl().Must("scale", "deployment/web", fmt.Sprint("--replicas=", left))
			app.Kubectl().Must("wait", "daemonset/web", fmt.Sprint("--for=jsonpath={.status.numberReady}=", 3-left), "--timeout", harness.Patience.String())
		}
		old := app.awaitOnly("DaemonSet")

		app.apply(withValues("hostPort: 80"))
		app.awaitStatus("operationState.message", "waiting for healthy state of apps/Deployment/web")
		app.Kubectl().Must("delete", "daemonset/web", "--cascade=orphan")
		for i, pod := range old {
			app.Kubectl().Must("delete", "pod", pod.Name)
			app.Kubectl().Must("wait", "deployment/web", fmt.Sprint("--for=jsonpath={.status.readyReplicas}=", i+1), "--timeout", harness.Patience.String())
		}
		app.awaitOnly("Deployment")
		if moments := traffic.Until(3); slices.ContainsFunc(moments, func(m harness.Moment) bool { return m.Ready < 2 }) {
			t.Errorf("freeing one node at a time went through %v", moments)
		}
	})

	t.Run("shows bad parameters, and applies nothing", func(t *testing.T) {
		app := newApplication(t, cluster, repository)
		app.apply("plugin: {name: helm-reshape, parameters: [{name: valuesFiles, array: [a.yaml]}, {name: valueFiles, array: [../../../other.yaml]}]}")
		app.awaitStatus("conditions[*].message", `"valuesFiles" is unknown; did you mean "valueFiles"?`)
		app.awaitStatus("conditions[*].message", "../../../other.yaml is outside the Application's repository")
		expectText(t, app.Kubectl().Must("get", "deployments,services", "-o", "name"), "!web")
	})
}

func TestArgoCDSidecarPatch(t *testing.T) {
	t.Parallel()
	kubectl := harness.SharedCluster(t).Namespace(t, 0).Kubectl()
	kubectl.WithStdin(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: argocd-repo-server}, spec: {selector: {matchLabels: {app: repo}}, template: {
  metadata: {labels: {app: repo}}, spec: {containers: [{name: repo, image: argocd}], volumes: [{name: var-files}, {name: plugins}]}}}}`).Must("create", "-f", "-")
	patched := kubectl.Must("patch", "deployment", "argocd-repo-server", "-o", "yaml", "--patch", docBlocks(t, "argocd.md", "## Add the sidecar", "yaml")[0])
	expectText(t, patched, "name: repo", "name: helm-reshape\n", "mountPath: /tmp")
}
