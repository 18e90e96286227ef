//go:build e2e

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

// pluginParameter is an entry of an Application's plugin.parameters.
type pluginParameter struct {
	Name   string            `json:"name"`
	String string            `json:"string,omitempty"`
	Array  []string          `json:"array,omitempty"`
	Map    map[string]string `json:"map,omitempty"`
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// inCheckout returns Helm as the plugin server runs it, in the folder chart of a repository with these files.
func inCheckout(t *testing.T, helm harness.Helm, files map[string]string, parameters ...pluginParameter) harness.Command {
	t.Helper()
	command := helm.WithEnv("ARGOCD_APP_NAME=team_web", "ARGOCD_APP_NAMESPACE=shop", "KUBE_VERSION=1.33.1",
		"KUBE_API_VERSIONS=apps/v1,example.com/v1/Widget", "ARGOCD_APP_PARAMETERS="+toJSON(t, parameters))
	command.Home = filepath.Join(harness.WriteFiles(t, filepath.Join(t.TempDir(), "_cmp_server", "request"), files), "chart")
	return command
}

// serveDependency serves a repository with one chart, whose ConfigMap has its name. A password makes it private.
func serveDependency(t *testing.T, name, password string) (url string) {
	t.Helper()
	helm, dir := harness.NewHelm(t, harness.Helm3), t.TempDir()
	helm.Must("package", "--destination", dir, harness.WriteFiles(t, t.TempDir(), map[string]string{
		"Chart.yaml":         "{apiVersion: v2, name: " + name + ", version: 1.0.0}",
		"templates/all.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}",
	}))
	helm.Must("repo", "index", dir)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			http.Error(w, "wrong password", http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const echoTemplate = `
apiVersion: v1
kind: ConfigMap
metadata: {name: echo}
data:
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  cluster: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}
  values: {{ toJson .Values.echo | quote }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}}
`

func TestArgoCDCommandTakesParameters(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		files := map[string]string{
			"chart/Chart.yaml":          "{apiVersion: v2, name: app, version: 0.1.0}",
			"chart/values.yaml":         "echo: {a: chart, b: chart}",
			"chart/templates/web.yaml":  webTemplate,
			"chart/templates/echo.yaml": echoTemplate,
			"chart/crds/widgets.yaml":   "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets}}",
			"chart/first.yaml":          "{echo: {b: first, c: first}, reshape: {kind: DaemonSet}}",
			"shared/a,second.yaml":      "echo: {c: second, d: second}",
			"shared/a,note":             "from a file",
		}
		render := func(parameters ...pluginParameter) (manifests string, echo map[string]any) {
			manifests = inCheckout(t, helm, files, parameters...).Must("reshape", "argocd")
			objects, err := kubetest.Decode([]byte(manifests))
			if err != nil {
				t.Fatal(err)
			}
			configMap, _ := kubetest.Find(objects, "ConfigMap/echo")
			return manifests, configMap.Field("data").(map[string]any)
		}

		manifests, echo := render()
		expectText(t, manifests, "\nkind: Deployment", "PruneLast=true", "!sync-wave", "widgets", "helm.sh/hook: pre-upgrade", "helm.sh/hook: test")
		expectText(t, toJSON(t, echo), `"release":"shop/web"`, `"cluster":"33 true"`)

		manifests, echo = render(
			pluginParameter{Name: "fileParameters", Map: map[string]string{"echo.h": "../shared/a,note"}},
			pluginParameter{Name: "stringParameters", Map: map[string]string{"echo.g": "1", "echo.h": "string"}},
			pluginParameter{Name: "parameters", Map: map[string]string{"echo.e": "$ARGOCD_APP_NAMESPACE,$$5$HOME", "echo.f": "{1,2}", "echo.g": "2"}},
			pluginParameter{Name: "values", String: "echo: {d: $inline, e: inline}"},
			pluginParameter{Name: "valueFiles", Array: []string{"first.yaml", "/shared/*.yaml"}},
			pluginParameter{Name: "releaseName", String: "store"},
			pluginParameter{Name: "namespace", String: "mall"},
			pluginParameter{Name: "kubeVersion", String: "1.32.0"},
			pluginParameter{Name: "apiVersions", Array: []string{"apps/v1"}},
			pluginParameter{Name: "skipCrds", String: "true"},
			pluginParameter{Name: "skipTests", String: "true"},
		)
		expectText(t, manifests, "\nkind: DaemonSet", "!widgets", "helm.sh/hook: pre-upgrade", "!helm.sh/hook: test")
		expectText(t, toJSON(t, echo), `"release":"mall/store"`, `"cluster":"32 false"`)
		expectText(t, echo["values"].(string), `{"a":"chart","b":"first","c":"second","d":"$inline","e":"shop,$5","f":[1,2],"g":"1","h":"from a file"}`)

		if failed := inCheckout(t, helm, files, pluginParameter{Name: "values", String: "reshape: {kind: Daemonset2}"}).MustFail("DaemonSet", "reshape", "argocd"); failed.Stdout != "" {
			t.Errorf("a failure printed %q", failed.Stdout)
		}
	})
}

const awkwardTemplate = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: web}}}]}}
      containers:
        - name: web
          image: web
          args:
            - |
              ends the document
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}}
`

// A post-renderer would get no hooks from Helm 3, and changed block scalars from Helm 4.
func TestArgoCDCommandSeesWhatHelmPrints(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		files := map[string]string{"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 0.1.0}", "chart/templates/all.yaml": awkwardTemplate}
		podOf := func(name, manifests string) string {
			objects, err := kubetest.Decode([]byte(manifests))
			object, found := kubetest.Find(objects, name)
			if err != nil || !found {
				t.Fatalf("no %s (%v) in %s", name, err, manifests)
			}
			return toJSON(t, object.Field("spec", "template"))
		}
		checkout := inCheckout(t, helm, files, pluginParameter{Name: "skipTests", String: "true"})
		if got, want := podOf("Deployment/web", checkout.Must("reshape", "argocd")), podOf("Deployment/web", checkout.Must("template", "web", ".")); got != want {
			t.Errorf("taking up the plugin changes the pod from %s to %s", want, got)
		}
		checkout = inCheckout(t, helm, files, pluginParameter{Name: "values", String: "reshape: {podDefaults: {spec: {priorityClassName: high}}}"})
		expectText(t, podOf("Job/migrate", checkout.Must("reshape", "argocd")), `"priorityClassName":"high"`)
	})
}

func TestArgoCDCommandFetchesDependencies(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		public, private := serveDependency(t, "public", ""), serveDependency(t, "private", "secret")
		config := harness.WriteFiles(t, t.TempDir(), map[string]string{
			"repositories.yaml": "repositories: [{name: ours, url: " + private + ", username: argocd, password: secret}]",
		})
		scratch, cache := t.TempDir(), t.TempDir()
		helm.Command = helm.WithEnv("HELM_REPOSITORY_CONFIG="+filepath.Join(config, "repositories.yaml"), "TMPDIR="+scratch, "HELM_CACHE_HOME="+cache, unwritableHome)
		needing := func(name, repository string) harness.Command {
			return inCheckout(t, helm, map[string]string{
				"chart/Chart.yaml":         "{apiVersion: v2, name: app, version: 0.1.0, dependencies: [{name: " + name + ", version: 1.0.0, repository: '" + repository + "'}]}",
				"local/Chart.yaml":         "{apiVersion: v2, name: local, version: 1.0.0}",
				"local/templates/all.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: local}}",
			})
		}

		// At once, as the plugin server does.
		running := map[*harness.Process]string{}
		for repository, name := range map[string]string{public: "public", private + "/": "private", "@ours": "private", "file://../local": "local"} {
			running[needing(name, repository).Start("reshape", "argocd")] = name
		}
		for process, name := range running {
			result := process.Wait()
			if objects, err := kubetest.Decode([]byte(result.Stdout)); err != nil || len(objects) != 1 || objects[0].GetName() != name {
				t.Errorf("want only ConfigMap/%s, got %s", name, result)
			}
		}
		needing("public", public+"/gone").MustFail("404", "reshape", "argocd")
		needing("app", "file://"+harness.Chart(t, "")).MustFail("outside the Application's repository", "reshape", "argocd")
		expectEmptyFolder(t, scratch)
		if written := harness.NewCommand(t, "find").Must(cache, config, "-type", "f", "-newer", filepath.Join(config, "repositories.yaml")); written != "" {
			t.Errorf("Applications share %s", written)
		}
		expectText(t, harness.NewCommand(t, "cat").Must(filepath.Join(config, "repositories.yaml")), "!"+public)
	})
}
