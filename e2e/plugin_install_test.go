//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/cli"
)

func newCheckout(t *testing.T) string {
	t.Helper()
	checkout := filepath.Join(t.TempDir(), "helm-reshape")
	if err := copyCheckout(checkout); err != nil {
		t.Fatal(err)
	}
	return checkout
}

// withoutGo returns the Helm with only the programs that the plugin's hooks may count on.
func withoutGo(t *testing.T, helm harness.Helm) harness.Helm {
	t.Helper()
	dir := t.TempDir()
	for _, program := range []string{"sh", "rm", "dirname"} {
		path, err := exec.LookPath(program)
		if err == nil {
			err = os.Symlink(path, filepath.Join(dir, program))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	helm.Command = helm.WithEnv("PATH=" + filepath.Dir(helm.Path) + ":" + dir)
	return helm
}

// expectWorkingPlugin tries both ways of running the filter, then uninstalls.
func expectWorkingPlugin(t *testing.T, helm harness.Helm) {
	t.Helper()
	chart := webChart(t)
	expectText(t, helm.Must("reshape", "template", "web", chart, "--set", "reshape.kind=DaemonSet"), "\nkind: DaemonSet")
	expectText(t, helm.Must("template", "web", chart, "--post-renderer", postRendererName(helm), "--post-renderer-args", "--set=reshape.kind=DaemonSet"), "\nkind: DaemonSet")
	helm.Must("plugin", "uninstall", "reshape")
	expectEmptyFolder(t, pluginFolder(helm.Home))
}

// postRendererName is what the installed plugin's filter is called in --post-renderer.
func postRendererName(helm harness.Helm) string {
	if helm.Version == harness.Helm4 {
		return "helm-reshape"
	}
	path := helm.Must("reshape", "path")
	return path[:len(path)-1]
}

func TestPluginInstallsFromACheckout(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, checkout := harness.NewHelm(t, version), newCheckout(t)
		shellWith(helm).WithEnv(goEnvironment(helm.Home)...).Must("-ec", `cd "$0"; `+docBlocks(t, "plugin.md", "## Install", "sh")[0], checkout)
		expectWorkingPlugin(t, helm)
		if _, err := os.Stat(filepath.Join(checkout, "plugin.yaml")); err != nil {
			t.Errorf("uninstalling harmed the checkout: %v", err)
		}
	})
}

func TestPluginInstallsAndUpdatesFromGit(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, checkout := harness.NewHelm(t, version), newCheckout(t)
		commit := func(edit string) {
			shellWith(helm).Must("-ec", `cd "$0"; `+edit+`; git add .; git -c user.name=test -c user.email=test@localhost commit -qm change`, checkout)
		}
		commit("git init -q")
		building := helm.WithEnv(goEnvironment(helm.Home)...)
		if version == harness.Helm4 {
			building.Must("plugin", "install", "file://"+checkout, "--verify=false")
		} else {
			building.Must("plugin", "install", "file://"+checkout)
		}

		commit(`printf 'package cli\nfunc init() { Version = "9.9.9" }\n' > internal/cli/newer.go`)
		building.Must("plugin", "update", "reshape")
		expectText(t, helm.Must("reshape", "version"), "9.9.9")
		if version == harness.Helm4 {
			copied := filepath.Join(pluginFolder(helm.Home), "reshape-post-renderer", "helm-reshape")
			expectText(t, harness.NewCommand(t, copied).Must("version"), "9.9.9")
		}
		expectWorkingPlugin(t, helm)
	})
}

func TestPluginInstallsFromAnArchiveWithoutGo(t *testing.T) {
	t.Parallel()
	checkout := newCheckout(t)
	if output, err := exec.Command(filepath.Join(checkout, "release", "build"), "trial").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	dist, subchart := filepath.Join(checkout, "dist"), "reshape-"+cli.Version+".tgz"
	archive := fmt.Sprintf("reshape-%s-%s-%s.tgz", cli.Version, runtime.GOOS, runtime.GOARCH)
	expectText(t, harness.NewCommand(t, "/bin/sh").Must("-ec", `cd "$0"; sha256sum -c checksums.txt; tar -xzvf "$1"`, dist, archive),
		archive+": OK", subchart+": OK", "reshape/README.md", "reshape/docs/plugin.md", "reshape/examples/policy.yaml")

	for version, source := range map[harness.HelmVersion][]string{
		harness.Helm3: {filepath.Join(dist, "reshape")},
		harness.Helm4: {filepath.Join(dist, archive), "--verify=false"},
	} {
		t.Run(string(version), func(t *testing.T) {
			helm := withoutGo(t, harness.NewHelm(t, version))
			helm.With(source...).Must("plugin", "install")
			expectUsableSubchart(t, helm, filepath.Join(strings.TrimSpace(helm.Must("reshape", "path")), "..", "..", "chart"), subchart)
			expectWorkingPlugin(t, helm)
		})
	}
}

// expectUsableSubchart tries an installed archive's subchart as a dependency, and its package as a file in charts/.
func expectUsableSubchart(t *testing.T, helm harness.Helm, folder, packaged string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(folder, packaged))
	if err != nil {
		t.Fatal(err)
	}
	const chart = "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: reshape, version: %s, repository: %q}]}"
	dependent := webChart(t, "Chart.yaml", fmt.Sprintf(chart, cli.Version, "file://"+filepath.Join(folder, "reshape")))
	helm.Must("dependency", "build", dependent)
	for _, chart := range []string{dependent, webChart(t, "charts/"+packaged, string(content))} {
		expectText(t, helm.Must("template", "web", chart, "--set", "reshape.kind=DaemonSet", "--post-renderer", postRendererName(helm)), "\nkind: DaemonSet")
	}
}

func TestPluginFromSourceWithoutGoLeavesNothing(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, checkout := withoutGo(t, harness.NewHelm(t, version)), newCheckout(t)
		helm.MustFail("Install Go 1.26 or later and try again, or install a release archive", "plugin", "install", checkout)
		expectEmptyFolder(t, pluginFolder(helm.Home))
		if _, err := os.Stat(filepath.Join(checkout, "plugin.yaml")); err != nil {
			t.Errorf("the failed install harmed the checkout: %v", err)
		}
	})
}

func TestHelm4RunsThePluginThatHelm3Installed(t *testing.T) {
	t.Parallel()
	helm3 := withPlugin(t, harness.NewHelm(t, harness.Helm3))
	// A user of both may export a setting that only Helm 4 has.
	shared := append(helm3.Env(), "HELM_CONTENT_CACHE="+t.TempDir())
	for _, version := range []harness.HelmVersion{harness.Helm4, harness.Helm3} {
		helm := harness.NewHelm(t, version).WithEnv(shared...)
		expectText(t, helm.Must("reshape", "template", "web", webChart(t), "--set", "reshape.kind=DaemonSet"), "\nkind: DaemonSet")
	}
}
