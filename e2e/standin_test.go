//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// standInFor returns what `helm reshape path --helm` prints, in the same environment.
func standInFor(helm harness.Helm) harness.Helm {
	helm.Path = strings.TrimSpace(helm.Must("reshape", "path", "--helm"))
	return helm
}

func TestStandInPassesOtherCommandsOnUntouched(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, chart := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version)), webChart(t)
		standIn := standInFor(helm)
		for _, words := range [][]string{
			{}, {"version", "--short"}, {"list", "-Aq", "-f", "^install$"}, {"status", "upgrade"}, {"-n", "install", "list"}, {"upgrade", "--help"},
			{"lint", chart}, {"no-such-command"}, {"__complete", "upgr"},
		} {
			if got, want := standIn.Run(words...), helm.Run(words...); got != want {
				t.Errorf("%q gave %s\nbut Helm gives %s", words, got, want)
			}
		}
	})
}

func TestStandInReshapesOnceHoweverItIsReached(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		// A second pass would show, as it would add the item again.
		chart := webChart(t, "values.yaml", `reshape: {kind: DaemonSet, patches: [{target: {kind: Service}, patch: '[{op: add, path: /spec/ports/-, value: {port: 81}}]'}]}`)
		want := helm.Must("reshape", "template", "web", chart, "-n", "shop")
		expectText(t, want, "\nkind: DaemonSet", "port: 81", `pool: "shop"`)

		standIn, link := standInFor(helm), filepath.Join(t.TempDir(), "helm")
		if err := os.Symlink(standIn.Path, link); err != nil {
			t.Fatal(err)
		}
		shell := shellWith(helm).WithEnv("PATH=" + filepath.Dir(link) + ":" + os.Getenv("PATH"))
		for _, command := range []string{`helm -n shop template web "$0"`, `helm reshape template web "$0" -n shop`, `"$(helm reshape path --helm)" --debug=false template -nshop web "$0"`} {
			if got := shell.Must("-ec", command, chart); got != want {
				t.Errorf("%s prints:\n%s\nwant:\n%s", command, got, want)
			}
		}
		standIn.MustFail("reshape.kind", "template", "web", chart, "--set=reshape.kind=Daemon")
	})
}

// Helm tells a plugin its cluster and namespace. The stand-in has only the flags and the kubeconfig.
func TestStandInFindsTheReleaseAsHelmDoes(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 1)
		helm, chart := standInFor(withPlugin(t, harness.NewHelm(t, version))), webChart(t)
		kubeconfig := filepath.Join(t.TempDir(), "config")
		shellWith(ns.Helm(version)).Must("-ec", `cp "$KUBECONFIG" "$1"; "$0" --kubeconfig "$1" config set-context --current --namespace "$HELM_NAMESPACE"`,
			harness.Tool(t, "kube", "kubectl"), kubeconfig)

		helm.Must("--kubeconfig", kubeconfig, "install", "web", chart, "--set=reshape.kind=DaemonSet")
		// Only the stored revision holds the setting now.
		helm.Must("--kube-apiserver", ns.Config.Host, "--kube-token", ns.Config.BearerToken, "--kube-insecure-skip-tls-verify", "upgrade", "web", chart, "-n", ns.Name)
		helm.Must("upgrade", "web", chart, "--kubeconfig", kubeconfig)
		expectText(t, helm.Must("get", "manifest", "web", "--kubeconfig", kubeconfig), "\nkind: DaemonSet")
		helm.MustFail("no such file", "upgrade", "web", chart, "--kubeconfig", "missing")
	})
}
