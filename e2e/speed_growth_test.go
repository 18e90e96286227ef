//go:build e2e

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// TestWorkGrowsLinearly counts how often each block of the filter's code runs, which no load on the machine can change.
func TestWorkGrowsLinearly(t *testing.T) {
	t.Parallel()
	counting := buildAsInstalled(t, "-cover", "-covermode=atomic")

	const (
		each       = "reshape.workloads.*."
		daemonSets = each + "kind=DaemonSet"
		policy     = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web@}, spec: {podSelector: {}, egress: [{to: [{podSelector: {matchLabels: {tier: front}}}]}]}}"
		autoscaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web@}, spec: {maxReplicas: 5, scaleTargetRef: {kind: Deployment, name: web@}}}"
	)
	// These select no test pod, for which each would get a finding.
	headless := fleet{app: "web", extra: "{apiVersion: v1, kind: Service, metadata: {name: peers@}, spec: {clusterIP: None, selector: {role: server}}}"}
	local := fleet{app: "web", serviceField: "internalTrafficPolicy: Local"}
	for name, test := range map[string]struct {
		fleet
		set string
	}{
		"own labels":                     {fleet{extra: autoscaler}, "reshape.pdb.maxUnavailable=2,reshape.spread.maxSkew=1"},
		"own labels as DaemonSets":       {fleet{extra: autoscaler}, daemonSets},
		"identical under a policy":       {identicalLabels, "reshape.minReplicas=4,reshape.podDefaults.spec.priorityClassName=high,reshape.podTemplate.spec.hostname=a"},
		"identical labels":               {identicalLabels, ""},
		"identical with settings":        {identicalLabels, "reshape.pdb.minAvailable=100%,reshape.antiAffinity.mode=required,reshape.service.internalTrafficPolicy=Local"},
		"identical as DaemonSets":        {local, daemonSets},
		"identical one as a DaemonSet":   {local, "reshape.workloads.web7.kind=DaemonSet"},
		"identical as StatefulSets":      {headless, each + "kind=StatefulSet"},
		"identical with policies":        {fleet{app: "web", extra: policy}, ""},
		"a shared term":                  {sharedTerm, ""},
		"a shared term replaced":         {sharedTerm, "reshape.antiAffinity.mode=preferred,reshape.workloads.web7.kind=DaemonSet"},
		"a shared term as DaemonSets":    {sharedTerm, daemonSets},
		"a shared term for one revision": {fleet{podField: affinityToFront("podAntiAffinity", ", matchLabelKeys: [pod-template-hash]")}, ""},
		"shared affinity as DaemonSets":  {fleet{podField: affinityToFront("podAffinity", "")}, daemonSets},
		"one host port":                  {fleet{podField: "hostNetwork: true"}, daemonSets},
	} { // A name has no comma, at which covdata would split its folder.
		t.Run(name, func(t *testing.T) {
			const few, times = 40, 4
			small, large := countBlocks(t, counting, test.manifests(few), test.set), countBlocks(t, counting, test.manifests(few*times), test.set)
			for _, block := range slices.Sorted(maps.Keys(large)) {
				// A pass over a quarter of all pairs must not get by. Sorting must.
				if runs := large[block]; runs > 2*times*small[block] && runs > few*times*few {
					t.Errorf("%s runs %d times for %d workloads, and %d times for %d", block, small[block], few, runs, few*times)
				}
			}
		})
	}
}

// countBlocks runs each command on the manifests, and sums the runs of each block.
func countBlocks(t *testing.T, counting, manifests, set string) map[string]int {
	dir := t.TempDir()
	filter := harness.NewCommand(t, counting).WithEnv("GOCOVERDIR="+dir).WithStdin(manifests).With("--set", allowRefusals+","+set)
	filter.Must()
	filter.Must("explain")
	for _, flag := range []string{"--as-is", "--nodes=5", "--nodes=1000"} {
		if result := filter.Run("check", flag); result.Stdout == "" {
			t.Fatal(result)
		}
	}
	profile := filepath.Join(t.TempDir(), "profile")
	runGo(t, "tool", "covdata", "textfmt", "-i", dir, "-o", profile)
	text, err := os.ReadFile(profile)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "mode: atomic\n")) {
		fields := strings.Fields(line)
		if counts[fields[0]], err = strconv.Atoi(fields[2]); err != nil {
			t.Fatal(err)
		}
	}
	return counts
}
