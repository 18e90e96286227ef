//go:build e2e

package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func TestTutorialAndReadmeShowRealOutput(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		// The chart has no nodeSelector, and the tutorial creates and deletes the guard.
		ns := harness.NewCluster(t).Namespace(t, 3)
		helm := withPlugin(t, ns.Helm(version))
		follow := func(page, heading string) { followConsole(t, ns, helm, docBlocks(t, page, heading, "console")) }
		const page = "tutorial.md"

		follow(page, "## Install a chart with plain Helm")
		installed, traffic := ns.AwaitRollout("Deployment", "web", 3), ns.WatchTraffic("web", 3)
		follow(page, "## Adopt the release")
		if !slices.EqualFunc(installed, ns.AwaitRollout("Deployment", "web", 3), func(a, b corev1.Pod) bool { return a.UID == b.UID }) {
			t.Error("adopting the release restarted its pods")
		}
		switchKind := func(page, heading string) {
			follow(page, heading)
			if moments := traffic.Until(3); slices.ContainsFunc(moments, func(m harness.Moment) bool { return m.Ready < 3 }) {
				t.Errorf("%s: the Service went through %v", heading, moments)
			}
		}
		switchKind(page, "## Switch to a DaemonSet")
		follow(page, "## Check the result")
		switchKind(page, "## Roll back")
		follow(page, "## Catch a mistake before you apply it")
		switchKind(readme, "# helm-reshape")
		follow(page, "## Clean up")
	})
}

// progressLine is a handover's status. Which of them are printed depends on timing.
var progressLine = regexp.MustCompile(`(?m)^\S+ -> \S+: old \d+ ready, new \d+ of \d+ ready.*\n`)

// followConsole runs each "$ " line of the blocks, and compares what it prints with the lines below it.
// There "..." stands for any lines, or for any text within one. A command fails if it shows "Error:".
func followConsole(t *testing.T, ns *harness.Namespace, helm harness.Helm, blocks []string) {
	t.Helper()
	const prelude = `exec 2>&1; PATH=$PATH:$0; kubectl() { command kubectl --namespace "$HELM_NAMESPACE" "$@"; }; `
	elisions := strings.NewReplacer("\n\\.\\.\\.\n", `\n(.*\n)*`, `\.\.\.`, `.*`)
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(strings.Join(blocks, ""), -1)[1:] {
		command, shown, _ := strings.Cut(step, "\n")
		got := shellWith(helm).Run("-c", prelude+command, filepath.Dir(ns.Kubectl().Path))
		printed := progressLine.ReplaceAllString(strings.ReplaceAll(got.Stdout, ns.Name, "default"), "")
		pattern := elisions.Replace("\n" + regexp.QuoteMeta(progressLine.ReplaceAllString(shown, "")))
		if !regexp.MustCompile(`\A`+pattern+`\z`).MatchString("\n"+printed) || (got.ExitCode != 0) != strings.Contains(shown, "Error:") {
			t.Fatalf("%s: %s\nthe page shows:\n%s", command, got, shown)
		}
	}
}
