//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// Argo CD runs init and then generate in the chart's folder, with no shell of its own and no cluster.
func TestArgoCDRecipe(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		type step struct{ Command, Args []string }
		var recipe struct {
			Spec struct {
				Init, Generate step
				Source         struct {
					Plugin struct {
						Env []struct{ Name, Value string }
					}
				}
			}
		}
		for _, block := range docBlocks(t, "argocd.md", "# Argo CD", "yaml") {
			if err := yaml.Unmarshal([]byte(block), &recipe); err != nil {
				t.Fatal(err)
			}
		}
		helm := withBundledCharts(t, harness.NewHelm(t, version))
		sidecar := helm.WithEnv("ARGOCD_APP_NAME=web", "ARGOCD_APP_NAMESPACE=shop", "KUBE_VERSION=1.34.3", "KUBE_API_VERSIONS=apps/v1,policy/v1")
		sidecar.Path, sidecar.Home = "/usr/bin/env", filepath.Join(helm.Home, "chart", "example")
		if err := os.RemoveAll(filepath.Join(sidecar.Home, "charts")); err != nil {
			t.Fatal(err)
		}
		run := func(c harness.Command, s step) string { return c.Must(slices.Concat(s.Command, s.Args)...) }

		run(sidecar, recipe.Spec.Init)
		expectText(t, run(sidecar, recipe.Spec.Generate), "\nkind: Deployment")
		for _, variable := range recipe.Spec.Source.Plugin.Env {
			sidecar = sidecar.WithEnv("ARGOCD_ENV_" + variable.Name + "=" + variable.Value)
		}
		manifests := run(sidecar, recipe.Spec.Generate)
		expectText(t, manifests, "\nkind: DaemonSet", "!\nkind: Pod\n")
		harness.SharedCluster(t).Namespace(t, 0).Kubectl().WithStdin(manifests).Must("apply", "--dry-run=server", "-f", "-")
	})
}
