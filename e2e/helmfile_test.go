//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// withDrivers returns a shell that has the Helm, helmfile, ct and kustomize, and the chart as ./chart.
func withDrivers(t *testing.T, helm harness.Helm, chart string) harness.Command {
	t.Helper()
	if err := os.CopyFS(filepath.Join(helm.Home, "chart"), os.DirFS(chart)); err != nil {
		t.Fatal(err)
	}
	path := []string{filepath.Dir(helm.Path)}
	for folder, program := range map[string]string{"ci": "helmfile", "kube": "kubectl", "peers": "kustomize"} {
		path = append(path, filepath.Dir(harness.Tool(t, folder, program)))
	}
	return shellWith(helm).WithEnv("PATH="+strings.Join(append(path, os.Getenv("PATH")), ":"), "HELMFILE_UPGRADE_NOTICE_DISABLED=1")
}

func TestHelmfileSwitchesKindWithNoDowntime(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := newSwitching(t, version, 3)
		plugin := map[string]string{}
		for _, name := range []string{"plugin.yaml", "diff.sh"} {
			text, err := os.ReadFile(filepath.Join("testdata", "diff-plugin", name))
			s.must(err)
			plugin[name] = string(text)
		}
		shell := withDrivers(t, withOtherPlugin(t, s.helm, plugin), s.chart)
		recipe, script := docBlocks(t, "helmfile.md", "## helmfile", "yaml"), docBlocks(t, "helmfile.md", "## helmfile", "sh")[0]
		apply := func(helmfile string) {
			t.Helper()
			harness.WriteFiles(t, shell.Home, map[string]string{"helmfile.yaml": helmfile})
			shell.Must("-ec", script)
		}

		apply(recipe[0])
		s.traffic = s.WatchTraffic("web", 3)
		s.awaitAvailable(3)
		s.expectOnly("DaemonSet")
		s.helm.MustFail("Run `helm reshape upgrade`", "upgrade", "web", s.chart)

		// The diff sees the reshaped release, so there is nothing to apply.
		apply(recipe[0])
		s.expectStatuses("deployed")

		deployment := strings.Replace(recipe[0], "DaemonSet", "Deployment", 1)
		apply(deployment + "    wait: true\n    atomic: true\n")
		s.expect("Deployment", 3, 3)
		settled := s.statuses()
		apply(deployment)
		s.expectStatuses(settled)

		s.must(os.Remove(filepath.Join(shell.Home, "helmfile.yaml")))
		harness.WriteFiles(t, shell.Home, map[string]string{"helmfile.yaml.gotmpl": recipe[1] + recipe[0]})
		shell.Must("-ec", "helmfile sync")
		s.expect("DaemonSet", 3, 3)
		expectText(t, shell.Must("-ec", "helmfile template --output-dir out >&2; find . -path '*/out/*' -type f -exec cat {} +"), "\nkind: DaemonSet", "!\nkind: Deployment")
		shell.Must("-ec", "helmfile destroy")
		expectText(t, s.Kubectl().Must("get", "daemonsets", "-o=name"), "!web")
	})
}

// helmfile renders such a chart, patches the result, and installs that as a chart.
func TestHelmfileAdoptsAPatchedChartWithNoRestart(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := newSwitching(t, version, 3)
		shell := withDrivers(t, s.helm, s.chart)
		const helmfile = `releases:
  - name: web
    chart: ./chart
    strategicMergePatches: [{apiVersion: v1, kind: Service, metadata: {name: web, labels: {patched: "yes"}}, spec: {ports: [{port: 80, name: http}]}}]
`
		const sync = `helmfile --namespace "$HELM_NAMESPACE" --helm-binary "$(helm reshape path --helm)" sync`
		harness.WriteFiles(t, shell.Home, map[string]string{"helmfile.yaml": helmfile})
		shell.Must("-ec", `helmfile --namespace "$HELM_NAMESPACE" sync`)
		s.traffic = s.WatchTraffic("web", 3)
		s.awaitAvailable(3)
		shell.Must("-ec", sync)
		expectText(t, s.Kubectl().Must("get", "deployment", "web", "-o=jsonpath=[{.spec.template}]"), "containers", "!podAntiAffinity")

		harness.WriteFiles(t, shell.Home, map[string]string{"helmfile.yaml": helmfile + `    values:
      - reshape: {kind: DaemonSet, patches: [{target: {kind: Service}, patch: '[{op: add, path: /spec/ports/0, value: {name: extra, port: 81}}]'}]}
`})
		shell.Must("-ec", sync)
		s.expect("DaemonSet", 3, 3)
		expectText(t, s.Kubectl().Must("get", "service", "-l=patched", "-o=jsonpath=[{..port}]"), "[81 80]")
	})
}

func TestHelmfileWithAPlainPostRenderer(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		shell := withDrivers(t, withPlugin(t, ns.Helm(version)), webChart(t))
		harness.WriteFiles(t, shell.Home, map[string]string{
			"helmfile.yaml": docBlocks(t, "helmfile.md", "## As a plain post-renderer", "yaml")[0],
			"reshape.yaml":  "reshape: {kind: DaemonSet}",
		})
		shell.Must("-ec", `PATH="$(dirname "$(helm reshape path)"):$PATH" helmfile sync`)
		ns.AwaitRollout("DaemonSet", "web", 2)
	})
}

func TestCTThroughTheStandIn(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		shell := withDrivers(t, withPlugin(t, ns.Helm(version)), webChart(t, "ci/daemonset-values.yaml", "reshape: {kind: DaemonSet}"))
		pods := ns.Record(ns.Core("pods"))
		// On this one node, the chart's test would hang with plain Helm.
		expectText(t, shell.WithEnv("CT_NAMESPACE="+ns.Name, "CT_RELEASE_LABEL=app").Must("-ec", docBlocks(t, "helmfile.md", "## ct and scripts", "sh")[0]), "Succeeded")
		if owner := harness.WorkloadOf(*pods.Events()[0].Object.(*corev1.Pod)); !strings.HasPrefix(owner, "DaemonSet/") {
			t.Errorf("the first pod is of %q", owner)
		}
	})
}
