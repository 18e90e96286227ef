//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// followManual runs the commands that switching-kinds.md shows under a heading.
func (s *switching) followManual(heading string) {
	s.t.Helper()
	if err := os.CopyFS(filepath.Join(s.helm.Home, "chart"), os.DirFS(s.chart)); err != nil {
		s.t.Fatal(err)
	}
	const prelude = `PATH=$PATH:$0:$1; kubectl() { command kubectl --namespace "$HELM_NAMESPACE" "$@"; }; `
	shellWith(s.helm).Must("-ec", prelude+docBlocks(s.t, "switching-kinds.md", heading, "sh")[0],
		filepath.Dir(s.Kubectl().Path), filepath.Dir(harness.Filter(s.t)))
}

func TestManualOnSwitchingKinds(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		for heading, kind := range map[string]string{"## With the plugin": "Deployment", "## Without the plugin": "DaemonSet"} {
			t.Run(strings.Trim(heading, "# "), func(t *testing.T) {
				t.Parallel()
				s := installSwitching(t, version, 3, 3)
				s.followManual(heading)
				s.expect(kind, 3, 3)
				s.expectStatuses("superseded superseded deployed")
			})
		}
	})
}

func TestConvertedDaemonSetAndTheChartsOwnReplaceEachOther(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "reshape.kind=DaemonSet", "reshape.guard=false")
		plain := []string{"upgrade", "web", s.chart, "--reset-values"}
		s.helm.MustFail("field is immutable", append(plain, "--set=kind=DaemonSet")...)
		s.followManual("## Between a converted DaemonSet and a chart's own")
		s.AwaitRollout("DaemonSet", "web", 2)
		s.expect("DaemonSet", 2, 1)

		s.helm.With(s.helm.PostRenderer("--set=reshape.kind=DaemonSet")...).MustFail("field is immutable", plain...)
		s.helm.With(s.helm.PostRenderer("--set=reshape.kind=DaemonSet,reshape.selectorLabel=false")...).Must(plain...)
		s.helm.Must(s.upgrade()...)
	})
}
