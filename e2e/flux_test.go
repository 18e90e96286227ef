//go:build e2e

package e2e

import (
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func TestFluxRecipe(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		chartInHome(t, helm)
		manifests := followRecipe(t, helm, docBlocks(t, "flux.md", "# Flux", "sh")[0]+"cat web.yaml")
		expectText(t, manifests, "\nkind: DaemonSet", "!\nkind: Pod\n")
		harness.SharedCluster(t).Namespace(t, 0).Kubectl().WithStdin(manifests).Must("apply", "--dry-run=server", "-f", "-")
	})
}
