//go:build e2e

package e2e

import (
	"errors"
	"maps"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

func expectIsolatedTestPod(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	pods := ns.Pods("role=test")
	if len(pods) != 1 || !maps.Equal(pods[0].Labels, map[string]string{"role": "test"}) {
		t.Fatalf("want one test pod with only the label that nothing selects, got %v", pods)
	}
}

func TestPluginCommandsOfTheManual(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		helm := withPlugin(t, ns.Helm(version))
		chartInHome(t, helm)
		expectText(t, shellWith(helm).Must("-ec", docBlocks(t, "plugin.md", "## Commands", "sh")[0]), "\nkind: DaemonSet", "Succeeded")
		ns.AwaitRollout("Deployment", "web", 1)
		expectIsolatedTestPod(t, ns)

		// The rewritten records serve plain Helm.
		helm.Must("rollback", "web", "1")
		ns.AwaitRollout("DaemonSet", "web", 1)
		helm.Must("test", "web")
		expectIsolatedTestPod(t, ns)
		expectText(t, helm.Must("history", "web"), "Install complete", "Rollback to 1")
		helm.Must("uninstall", "web")
	})
}

func TestPluginIsolatesTestsForPlainHelmTest(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		// Everything comes by flags that Helm keeps from a plugin, and the name is Helm's choice.
		helm := withPlugin(t, harness.NewHelm(t, version))
		helm.Command = helm.WithEnv("HELM_DRIVER=configmap").With("-n", ns.Name,
			"--kube-apiserver", ns.Config.Host, "--kube-token", ns.Config.BearerToken, "--kube-insecure-skip-tls-verify=true")
		chartInHome(t, helm)
		output := helm.Must("reshape", "install", "--generate-name", "./chart")
		name := regexp.MustCompile(`NAME: (\S+)`).FindStringSubmatch(output)[1]
		helm.Must("test", name)
		expectIsolatedTestPod(t, ns)
		// helm-diff compares these two.
		rendered := helm.Must("reshape", "template", name, "./chart", "--is-upgrade", "--validate")
		expectText(t, rendered, strings.TrimSpace(helm.Must("get", "hooks", name)))

		helm.Must("reshape", "upgrade", name, "./chart", "--set", "reshape.tests.isolate=false")
		expectText(t, helm.Must("get", "hooks", name), "app: ")
	})
}

func TestPluginTestIsolatesAPostRenderedRelease(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		helm := withPlugin(t, ns.Helm(version))
		chartInHome(t, helm)
		heading := map[harness.HelmVersion]string{harness.Helm3: "### Helm 3", harness.Helm4: "### Helm 4"}[version]
		shellWith(helm).Must("-ec", docBlocks(t, "plugin.md", heading, "sh")[0])
		ns.AwaitRollout("DaemonSet", "web", 1)
		expectText(t, helm.Must("reshape", "test", "web"), "Succeeded")
		expectIsolatedTestPod(t, ns)
		helm.MustFail("not found", "reshape", "test", "absent")
	})
}

func TestRewritingARecordKeepsWhatHelm4Stored(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 1)
	helm := withPlugin(t, ns.Helm(harness.Helm4))
	helm.Must("install", "web", harness.Chart(t, strings.ReplaceAll(webTemplate, "replicas: 1", "replicas: 0")), "--labels", "team=shop")
	store, err := storage.NewStore(ns.Client.CoreV1(), ns.Name, "")
	if err != nil {
		t.Fatal(err)
	}
	stale, err := store.Last(t.Context(), "web")
	if err != nil {
		t.Fatal(err)
	}

	before := helm.Must("get", "metadata", "web")
	helm.Must("reshape", "test", "web")
	expectIsolatedTestPod(t, ns)
	expectText(t, before, "server-side apply", "team=shop")
	if after := helm.Must("get", "metadata", "web"); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	if err := store.Update(t.Context(), stale); err == nil {
		t.Error("a record that was read before another's write replaced it")
	}
}

func TestRefusalIsShownAndInstallsNothing(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		helm, chart := withPlugin(t, ns.Helm(version)), webChart(t)
		const mistakes = "--set=reshape.kind=Deamonset,reshape.replicsa=2"
		for _, args := range [][]string{
			{"reshape", "install", "web", chart, mistakes},
			{"install", "web", chart, "--post-renderer", postRendererName(helm), "--post-renderer-args", mistakes},
		} {
			shown := helm.MustFail("reshape.replicsa", args...).Stderr
			expectText(t, shown, "reshape.kind", `did you mean "DaemonSet"?`, `did you mean "replicas"?`)
			expectText(t, ns.Kubectl().Must("get", "secrets,services,deployments", "-o", "name"), "!web")
		}
	})
}

func TestPluginKeepsALiveDaemonSetsSelector(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		helm := withPlugin(t, ns.Helm(version))
		helm.Must("install", "web", harness.Chart(t, strings.NewReplacer("kind: Deployment", "kind: DaemonSet", "  replicas: 1\n", "").Replace(webTemplate)))
		helm.Must("reshape", "upgrade", "web", webChart(t), "--set", "reshape.kind=DaemonSet")
		expectText(t, ns.Kubectl().Must("get", "daemonset", "web", "-o", "jsonpath={.spec.selector} {.metadata.annotations}"),
			`{"matchLabels":{"app":"web"}}`, "helm-reshape/converted-from")
	})
}

func TestPluginKeepsItsOwnSelectorOnASkippedDaemonSet(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		helm := withPlugin(t, ns.Helm(version))
		helm.Must("reshape", "install", "web", webChart(t), "--set", "reshape.kind=DaemonSet")
		own := harness.Chart(t, strings.NewReplacer("kind: Deployment", "kind: DaemonSet", "  replicas: 1\n", "").Replace(webTemplate))
		helm.Must("reshape", "upgrade", "web", own, "--set", "reshape.skip=true")
		expectText(t, ns.Kubectl().Must("get", "daemonset", "web", "-o", "jsonpath={.spec.selector} {.metadata.annotations}"),
			`"helm-reshape/kind":"DaemonSet"`, "!converted-from")
	})
}

func TestInterruptedPluginLeavesTheReleaseUsable(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		helm, chart := withPlugin(t, ns.Helm(version)), webChart(t)
		for release, interrupt := range map[string]func(*harness.Process){
			"by-a-terminal":   func(p *harness.Process) { p.Signal(syscall.SIGINT) },
			"only-helm-ended": func(*harness.Process) { shellWith(helm).Must("-c", `kill "$(cat pid)"`) },
		} {
			process := shellWith(helm).Start("-c", `echo $$ > pid; exec helm reshape install "$0" "$1" --wait`, release, chart)
			harness.Await(t, "Helm to wait for a pod that has no node", func() error {
				if len(ns.Pods("app="+release)) == 0 {
					return errors.New(process.Output())
				}
				return nil
			})
			interrupt(process)
			process.Wait()
			expectText(t, helm.Must("history", release), "failed", "context canceled")
			helm.Must("reshape", "upgrade", release, chart)
		}
	})
}
