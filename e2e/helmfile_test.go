//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func TestHelmfileRecipe(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm := withPlugin(t, ns.Helm(version))
		helm.Command = helm.WithEnv("PATH=" + strings.Join([]string{filepath.Dir(helm.Path), filepath.Dir(harness.Tool(t, "ci", "helmfile")), os.Getenv("PATH")}, ":"))
		chartInHome(t, helm)
		harness.WriteFiles(t, helm.Home, map[string]string{"helmfile.yaml": docBlocks(t, "helmfile.md", "## helmfile", "yaml")[0]})
		followRecipe(t, helm, docBlocks(t, "helmfile.md", "## helmfile", "sh")[0])
		ns.AwaitRollout("DaemonSet", "web", 2)
	})
}

// helm-diff is not among the installable tools, so this runs the two Helm commands whose output
// helm-diff 3.15 compares, with the recipe's arguments and, as it does, the release's values.
func TestHelmDiffRecipeRendersTheInstalledManifest(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version))
		chartInHome(t, helm)
		installed := followRecipe(t, helm, "helm reshape install web ./chart -f reshape.yaml >&2; helm get manifest web")

		validate := map[harness.HelmVersion]string{harness.Helm3: "--validate --dry-run=client", harness.Helm4: "--dry-run=server"}[version]
		recipe := docBlocks(t, "helmfile.md", "## helm-diff", "sh")[0]
		rendered := followRecipe(t, helm, strings.Replace(recipe, "helm diff upgrade", "helm template --is-upgrade --skip-tests --values reshape.yaml "+validate, 1))
		expectText(t, installed, "\nkind: DaemonSet")
		if strings.TrimSpace(rendered) != strings.TrimSpace(installed) {
			t.Errorf("installed:\n%s\nrendered:\n%s", installed, rendered)
		}
	})
}
