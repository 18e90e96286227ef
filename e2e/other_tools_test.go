//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

const otherTools = "other-tools.md"

// recipeShell returns a shell beside webChart that has these programs, and has taken the page's first step.
func recipeShell(t *testing.T, ns *harness.Namespace, version harness.HelmVersion, programs ...string) harness.Command {
	t.Helper()
	helm := withPlugin(t, ns.Helm(version))
	chartInHome(t, helm)
	path := os.Getenv("PATH")
	for _, program := range append(programs, helm.Path) {
		path = filepath.Dir(program) + ":" + path
	}
	shell := shellWith(helm).WithEnv("PATH=" + path)
	return shell.WithEnv("PATH=" + shell.Must("-ec", docBlocks(t, otherTools, "# Other tools", "sh")[0]+`printf %s "$PATH"`))
}

func kustomizeShell(t *testing.T, ns *harness.Namespace, version harness.HelmVersion) (shell harness.Command, config, recipe string) {
	t.Helper()
	shell = recipeShell(t, ns, version, harness.Tool(t, "peers", "kustomize"), harness.Tool(t, "kube", "kubectl"))
	recipe = strings.Replace(docBlocks(t, otherTools, "## kustomize", "sh")[0], "shop", ns.Name, 1)
	return shell, docBlocks(t, otherTools, "## kustomize", "yaml")[0], recipe
}

func TestKustomizeRecipe(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		shell, config, recipe := kustomizeShell(t, ns, version)
		harness.WriteFiles(t, shell.Home, map[string]string{
			"reshape.yaml": config, "chart/values.yaml": "{}",
			"kustomization.yaml": strings.Replace(docBlocks(t, otherTools, "## kustomize", "yaml")[1], "shop", ns.Name, 1),
		})
		expectText(t, shell.Must("-ec", recipe+"cat web.yaml"), "!kind: Deployment", "!config.k")
		ns.AwaitRollout("DaemonSet", "web", 2)

		harness.WriteFiles(t, shell.Home, map[string]string{"reshape.yaml": strings.Replace(config, "DaemonSet", "DemonSet", 1)})
		shell.MustFail(`did you mean "DaemonSet"`, "-ec", recipe)
	})
}

const autoscaledWithGeneratedConfig = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, envFrom: [{configMapRef: {name: env}}]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 2}
`

// kustomize renames references last of all, by its record of each object's earlier kind and name.
func TestKustomizeRenamesAroundTheFunction(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 2)
	shell, config, recipe := kustomizeShell(t, ns, harness.Helm3)
	harness.WriteFiles(t, shell.Home, map[string]string{
		"base/app.yaml":           autoscaledWithGeneratedConfig,
		"base/reshape.yaml":       strings.Replace(config, "kind: DaemonSet", "{kind: StatefulSet, handoverFrom: Deployment}", 1),
		"base/kustomization.yaml": "{resources: [app.yaml], namePrefix: shop-, configMapGenerator: [{name: env, literals: [A=b]}], transformers: [reshape.yaml]}",
		"kustomization.yaml":      "{resources: [base], namePrefix: prod-, namespace: " + ns.Name + "}",
	})
	shell.Must("-ec", recipe)
	ns.AwaitRollout("StatefulSet", "prod-shop-web", 2)

	get := func(object, path string) string { return ns.Kubectl().Must("get", object, "-o", "jsonpath="+path) }
	expectText(t, get("hpa/prod-shop-web", "{.spec.scaleTargetRef}"), `"kind":"StatefulSet"`, `"name":"prod-shop-web"`)
	expectText(t, get("service/"+get("statefulset/prod-shop-web", "{.spec.serviceName}"), "{.spec.clusterIP}"), "None")
	for _, workload := range []string{"statefulset/prod-shop-web", "deployment/prod-shop-web"} {
		expectText(t, get("configmap/"+get(workload, "{..configMapRef.name}"), "{.data.A}"), "b")
	}
}

func TestKustomizeTakesSettingsFromTheSubchart(t *testing.T) {
	t.Parallel()
	helm := withBundledCharts(t, harness.NewHelm(t, harness.Helm3))
	config, _, _ := strings.Cut(docBlocks(t, otherTools, "## kustomize", "yaml")[0], "\nreshape:")
	kustomize := harness.NewCommand(t, harness.Tool(t, "peers", "kustomize")).
		WithEnv("PATH="+filepath.Dir(helm.Path)+":"+filepath.Dir(harness.Filter(t))).
		With("--enable-helm", "--enable-alpha-plugins", "--enable-exec")
	const kustomization = "{helmGlobals: {chartHome: chart}, helmCharts: [{name: %s, releaseName: web, valuesInline: %s}], namePrefix: a-, nameSuffix: -z, transformers: [reshape.yaml]}"

	harness.WriteFiles(t, helm.Home, map[string]string{"reshape.yaml": config, "kustomization.yaml": fmt.Sprintf(kustomization, "example", "{reshape: {kind: DaemonSet}}")})
	expectText(t, kustomize.Must("build", helm.Home), "\nkind: DaemonSet", "name: a-web-z", "!helm-reshape/v1")

	harness.WriteFiles(t, helm.Home, map[string]string{
		"chart/shop/Chart.yaml":  `{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: example, version: "*", repository: "file://../example"}]}`,
		"chart/shop/values.yaml": "{}",
		"kustomization.yaml":     fmt.Sprintf(kustomization, "shop", "{example: {reshape: {kind: DaemonSet}}}"),
	})
	helm.Must("dependency", "update", "chart/shop")
	kustomize.MustFail("the subchart example would reach every item", "build", helm.Home)
}

func TestOpenTofuRecipe(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 3)
	tofu := harness.Tool(t, "tofu", "tofu")
	shell := recipeShell(t, ns, harness.Helm3, tofu).
		WithEnv("KUBE_CONFIG_PATH="+ns.Kubeconfig, "TF_CLI_ARGS=-no-color -input=false", "TF_CLI_ARGS_apply=-auto-approve")
	recipe := docBlocks(t, otherTools, "## Terraform and OpenTofu", "hcl")[0]
	// The provider's package is laid out as a mirror of Terraform's registry.
	harness.WriteFiles(t, shell.Home, map[string]string{
		"main.tf":     recipe,
		"provider.tf": "terraform {\n  required_providers {\n    helm = { source = \"registry.terraform.io/hashicorp/helm\" }\n  }\n}\n",
	})
	shell.Must("-ec", `tofu init -plugin-dir "$0"`, filepath.Join(tofu, "..", "..", "plugins"))
	apply := func(settings string) {
		harness.WriteFiles(t, shell.Home, map[string]string{"main.tf": strings.Replace(recipe, `kind = "DaemonSet"`, settings, 1)})
		shell.Must("-ec", docBlocks(t, otherTools, "## Terraform and OpenTofu", "sh")[0])
	}

	apply(`replicas = 3, antiAffinity = { mode = "preferred" }`)
	traffic := ns.WatchTraffic("web", 3)
	apply(`kind = "DaemonSet", handoverFrom = "Deployment", replicas = 3, antiAffinity = { mode = "preferred" }`)
	ns.AwaitRollout("DaemonSet", "web", 3)
	apply(`kind = "DaemonSet"`)
	if moments := traffic.Until(3); fewestReady(moments) < 3 {
		t.Errorf("ready endpoints went %v", moments)
	}
	expectText(t, ns.Kubectl().Must("get", "deployments,daemonsets", "-o", "name"), "daemonset.apps/web", "!deployment")
	expectText(t, shell.Must("-ec", "tofu plan -detailed-exitcode"), "No changes.")
}
