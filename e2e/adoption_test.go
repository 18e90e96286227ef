//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// podTemplates prints those of all workloads that a flag of kubectl's picks.
func podTemplates(ns *harness.Namespace, scope string) string {
	return ns.Kubectl().Must("get", "deployments,daemonsets,statefulsets", scope,
		"-o", `jsonpath={range .items[*]}{.kind}/{.metadata.name} {.spec.template}{"\n"}{end}`)
}

// The corpus has cluster-wide objects, so each Helm has a cluster of its own, with one chart in it at a time.
func TestCorpusIsAdoptedWithoutARestart(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.NewCluster(t).Namespace(t, 0)
		ns.Kubectl().Must("create", "namespace", "demo")
		installCorpusCRDs(ns)
		helm := withPlugin(t, ns.Helm(version)).With("--namespace", "demo", "--no-hooks")
		adopted, restarts := 0, 0
		for _, file := range corpusFiles(t, "rendered/*.yaml") {
			chart, _ := readObjects(t, file)
			for _, folder := range []string{"rendered", "released"} {
				installed, err := os.ReadFile(filepath.Join(*corpus, folder, filepath.Base(file)))
				if os.IsNotExist(err) {
					continue
				}
				name := folder + "/" + filepath.Base(file)
				if result := helm.Run("install", "rel", harness.LiteralChart(t, string(installed))); result.ExitCode != 0 {
					t.Logf("plain Helm cannot install %s: %.200s", name, result.Stderr)
				} else {
					source := harness.LiteralChart(t, string(chart))
					if restarted := upgradeAsDiffSays(t, ns, helm.With("rel", source)); restarted != nil {
						t.Errorf("adopting %s restarts %v", name, restarted)
					}
					if adopted++; folder == "rendered" {
						upgradeAsDiffSays(t, ns, helm.With("rel", source))
						if strings.Contains(string(chart), "\nkind: Deployment") {
							restarts += len(upgradeAsDiffSays(t, ns, helm.With("rel", source, "--set=reshape.antiAffinity.mode=preferred")))
						}
					}
				}
				helm.Must("uninstall", "rel", "--ignore-not-found")
			}
		}
		if t.Logf("%d releases adopted, and %d restarts by a setting foretold", adopted, restarts); adopted == 0 || restarts == 0 {
			t.Error("that shows nothing")
		}
	})
}

func TestDefaultsComeWithTheNextRealChange(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, filterTemplate)
		helm.Must("install", "web", chart, "--set=replicas=1")
		first := ns.AwaitRollout("Deployment", "web", 1)[0]

		helm.Must("reshape", "upgrade", "web", chart, "--set=replicas=1")
		expectText(t, helm.Run("reshape", "upgrade", "web", chart, "--set=replicas=3").Stderr, "Deployment/web", "next change")
		for _, pod := range ns.AwaitRollout("Deployment", "web", 3) {
			if pod.Labels["pod-template-hash"] != first.Labels["pod-template-hash"] {
				t.Fatalf("%s is of a new revision", pod.Name)
			}
		}
		ns.Kubectl().Must("get", "pdb", "web")
		// A tool that diffs must see what an upgrade would store.
		stored := strings.TrimSpace(helm.Must("get", "manifest", "web"))
		for _, flag := range []string{"--validate", "--dry-run=server"} {
			if got := helm.Must("reshape", "template", "web", chart, "--set=replicas=3", "--is-upgrade", "--no-hooks", flag); strings.TrimSpace(got) != stored {
				t.Errorf("template %s prints:\n%s\nand the release has:\n%s", flag, got, stored)
			}
		}

		helm.Must("reshape", "upgrade", "web", chart, "--set=replicas=3,image=web:2")
		placed := ns.AwaitRollout("Deployment", "web", 3)[0]
		if terms := placed.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution; terms[0].Weight != 70 {
			t.Errorf("the terms are %v", terms)
		}
		expectText(t, helm.Run("reshape", "upgrade", "web", chart, "--set=replicas=3,image=web:2").Stderr, "!helm-reshape")
		helm.Must("reshape", "upgrade", "web", chart, "--set=replicas=1,image=web:2")
		if pod := ns.AwaitRollout("Deployment", "web", 1)[0]; pod.Labels["pod-template-hash"] != placed.Labels["pod-template-hash"] {
			t.Errorf("%s is of a new revision", pod.Name)
		}
	})
}
