//go:build e2e

package e2e

import (
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// followRecipe runs a script after the steps that every recipe of other-tools.md starts with.
func followRecipe(t *testing.T, helm harness.Helm, script string) string {
	t.Helper()
	harness.WriteFiles(t, helm.Home, map[string]string{"reshape.yaml": docBlocks(t, "other-tools.md", "# Other tools", "yaml")[0]})
	if helm.Version == harness.Helm3 {
		script = docBlocks(t, "other-tools.md", "# Other tools", "sh")[0] + script
	}
	return shellWith(helm).Must("-ec", script)
}
