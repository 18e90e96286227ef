//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func TestPluginKeepsHelmsOutputAndStatus(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, chart := withPlugin(t, harness.NewHelm(t, version)), webChart(t)
		// The whole release is reshaped after Helm has printed it, and a part of it by a post-renderer.
		piped := harness.NewCommand(t, harness.Filter(t)).WithStdin(helm.Must("template", "web", chart, "-n", "shop")).Run()
		if got := helm.Run("reshape", "template", "web", chart, "-n", "shop"); got.Stdout != piped.Stdout || got.Stderr != "" || got.ExitCode != 0 {
			t.Errorf("got %s\nwant %s", got, piped)
		}
		viaFlag := helm.Run("template", "web", chart, "-n", "shop", "--skip-tests", "--post-renderer", postRendererName(helm))
		if got := helm.Run("reshape", "template", "web", chart, "-n", "shop", "--skip-tests"); got != viaFlag || got.ExitCode != 0 {
			t.Errorf("got %s\nwant %s", got, viaFlag)
		}
		expectText(t, helm.Must("reshape", "template", "web", harness.Chart(t, "")), "!kind:")

		broken := harness.Chart(t, `{{ fail "no image" }}`)
		plain, got := helm.Run("template", "web", broken), helm.Run("reshape", "template", "web", broken)
		if got.ExitCode != plain.ExitCode || got.Stdout != "" || !strings.HasPrefix(got.Stderr, plain.Stderr) {
			t.Errorf("got %s\nwant %s", got, plain)
		}
		helm.MustFail("unknown flag: --wiat", "reshape", "template", "web", chart, "--wiat")
		helm.MustFail("expected the arguments NAME CHART", "reshape", "template")
		helm.MustFail(`path "./missing" not found`, "reshape", "template", "web", "./missing")
		helm.MustFail("missing.yaml: no such file", "reshape", "template", "web", chart, "-f", "missing.yaml")
		helm.MustFail("run `helm uninstall` itself", "reshape", "uninstall", "web", "--wait")

		// Each failure is told once, by whoever knows its cause.
		expectText(t, helm.MustFail("repo absent not found", "reshape", "template", "web", "absent/app").Stderr, "!exited with status")
		refused := helm.MustFail("reshape.kind", "reshape", "template", "web", chart, "--set", "reshape.kind=Job", "--debug")
		expectText(t, refused.Stderr, "!post render", "!post-render")
		if refused.ExitCode != 1 || refused.Stdout != "" {
			t.Errorf("after a bad setting: %s", refused)
		}
	})
}

func TestPluginPrintsWarnings(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		agent := harness.Chart(t, `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {role: edge}
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: agent}]
`)
		result := withPlugin(t, harness.NewHelm(t, version)).Run("reshape", "template", "agent", agent, "--set", "reshape.kind=Deployment")
		expectText(t, result.Stdout, "\nkind: Deployment", "!warning")
		expectText(t, result.Stderr, "warning", "/agent")
	})
}

func TestPluginWarnsOfSettingsUnderASubchart(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		umbrella := webChart(t, "charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}",
			"charts/db/templates/db.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}")
		helm := withPlugin(t, harness.NewHelm(t, version))
		for _, command := range []string{"template", "explain"} {
			result := helm.Run("reshape", command, "web", umbrella, "--set", "db.reshape.kind=DaemonSet,image.reshape.width=3")
			expectText(t, result.Stderr, "warning: db.reshape", "reshape.workloads", "!image")
		}
	})
}

// Helm 4 splits a List for its post-renderer, and leaves the aliases between the items as they are.
func TestPluginRendersAListWhoseItemsShareAnchors(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		chart := harness.Chart(t, `
apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    selector: {matchLabels: &labels {app: web}}
    template: {metadata: {labels: *labels}, spec: {containers: [{name: web, image: web}]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: *labels}
`)
		output := withPlugin(t, harness.NewHelm(t, version)).Must("reshape", "template", "web", chart, "--set", "reshape.kind=DaemonSet")
		expectText(t, strings.Join(strings.Fields(output), " "), "kind: DaemonSet", "data: app: web", "!*labels")
	})
}

func TestPluginPatchesByTheReleasesNamespace(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		chart := webChart(t, "values.yaml", `reshape: {patches: [{target: {kind: Service, namespace: shop}, patch: "{$patch: delete}"}]}`)
		expectText(t, helm.Must("reshape", "template", "web", chart, "-n", "shop"), "!kind: Service")
		for _, command := range []string{"template", "explain"} {
			helm.MustFail("matches no object", "reshape", command, "web", chart, "-n", "other")
		}
	})
}

func TestPluginTemplateToAFolder(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		args := []string{"reshape", "template", "web", webChart(t), "--output-dir", "out", "--set", "reshape.kind=DaemonSet"}
		expectText(t, helm.Must(args...), "wrote out/app/templates/all.yaml")
		expectText(t, shellWith(helm).Must("-c", "cat out/app/templates/all.yaml"), "\nkind: DaemonSet", "\nkind: Service", "\nkind: Pod")
	})
}

func TestPluginChainsTheUsersPostRenderer(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, chart := withPlugin(t, harness.NewHelm(t, version)), webChart(t)
		sed := "sed"
		if version == harness.Helm4 {
			sed = "stream-editor"
			helm = withOtherPlugin(t, helm, map[string]string{
				"edit.sh": `exec sed "$@"`,
				"plugin.yaml": `{apiVersion: v1, type: postrenderer/v1, name: stream-editor, version: 1.0.0, runtime: subprocess,
 runtimeConfig: {platformCommand: [{os: plan9, command: "false"}, {command: sh, args: ["${HELM_PLUGIN_DIR}/edit.sh"]}]}}`,
			})
		}
		template := helm.With("--set", "reshape.kind=DaemonSet")
		chained := template.With("--post-renderer", sed, "--post-renderer-args")

		// The edit applies only while the workload is still a Deployment.
		edit := `/^kind: Deployment/,/^---/s/image: web/image: edited/`
		expectText(t, chained.With(edit).Must("reshape", "template", "web", chart), "\nkind: DaemonSet", "image: edited")
		chained.With("s/unfinished").MustFail("unterminated", "reshape", "template", "web", chart)
		expectText(t, chained.With(edit, "--post-renderer=").Must("reshape", "template", "web", chart), "image: edited")
		if version == harness.Helm4 {
			chained.With(edit, "--post-renderer", sed).MustFail("more than once", "reshape", "template", "web", chart)
		}
		chained.With("d").MustFail("produced empty output", "reshape", "template", "web", chart)
		template.MustFail("--post-renderer absent", "reshape", "template", "web", chart, "--post-renderer", "absent")

		alone := template.Must("reshape", "template", "web", chart)
		if twice := template.Must("reshape", "template", "web", chart, "--post-renderer", postRendererName(helm)); twice != alone {
			t.Errorf("naming the filter as the post-renderer changed the result:\n%s", twice)
		}
	})
}

func TestPluginCompletesInTheShell(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		expectText(t, helm.Must("__complete", "reshape", ""), "install\t", "upgrade\t", "!relay", "!Completion ended")
		expectText(t, helm.Must("__complete", "reshape", "upgrade", "web", "--reuse"), "--reuse-values\t", "!--set\t")
		expectText(t, helm.Must("__complete", "reshape", "install", "--output", ""), "json\t", "yaml\t")
	})
}

func TestPluginLeavesNoTemporaryFile(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, temporary := withPlugin(t, harness.NewHelm(t, version)), t.TempDir()
		helm.Command = helm.WithEnv("TMPDIR=" + temporary)
		large := harness.Chart(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {text: {{ repeat 500000 "x" }}}}`)
		expectText(t, shellWith(helm).Must("-c", `helm reshape template web "$0" | head -c 3`, large), "---")
		expectEmptyFolder(t, temporary)

		// Helm blocks on a pipe among the chart's files, by when the plugin has made all that it makes.
		stuck := webChart(t)
		fifo := filepath.Join(stuck, ".helmignore")
		if err := syscall.Mkfifo(fifo, 0o600); err != nil {
			t.Fatal(err)
		}
		process := helm.Start("reshape", "template", "web", stuck)
		harness.Await(t, "Helm to open the chart", func() error {
			writer, err := os.OpenFile(fifo, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			if err == nil {
				t.Cleanup(func() { writer.Close() })
			}
			return err
		})
		process.Signal(syscall.SIGINT)
		if result := process.Wait(); result.ExitCode == 0 || result.Stdout != "" {
			t.Errorf("after an interrupt: %s", result)
		}
		expectEmptyFolder(t, temporary)
	})
}

var overheadCharts = flag.String("charts", "", "more charts for BenchmarkPluginOverhead, as absolute paths between commas")

func BenchmarkPluginOverhead(b *testing.B) {
	for _, version := range []harness.HelmVersion{harness.Helm3, harness.Helm4} {
		helm, small := withPlugin(b, harness.NewHelm(b, version)), webChart(b)
		standIn := standInFor(helm)
		charts := map[string][]string{"small": {small}, "repository": {"app", "--repo", serveChart(b, helm, small).URL}}
		for _, chart := range strings.FieldsFunc(*overheadCharts, func(r rune) bool { return r == ',' }) {
			charts[filepath.Base(chart)] = []string{chart}
		}
		for name, where := range charts {
			b.Run(fmt.Sprintf("%s/%s", version, name), func(b *testing.B) {
				times := map[string][]float64{}
				timed := func(name string, helm harness.Helm, args ...string) {
					start := time.Now()
					helm.With(where...).Must(append(args, "web")...)
					times[name] = append(times[name], time.Since(start).Seconds()*1000)
				}
				for b.Loop() {
					timed("helm-ms", helm, "template")
					timed("stand-in-ms", standIn, "template")
					timed("plugin-ms", helm, "reshape", "template")
				}
				for name, times := range times {
					slices.Sort(times)
					b.ReportMetric(times[len(times)/2], name)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
