//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// BenchmarkLargeCluster times the commands that only read, beside kubectl and Helm, on 200 releases, 100 nodes and 3,000 pods:
//
//	e2e/run -run '^$' -bench LargeCluster -benchtime 5x
func BenchmarkLargeCluster(b *testing.B) {
	const releases, replicas = 200, 15
	ns := harness.NewCluster(b).Namespace(b, 100)
	chart := harness.Chart(b, strings.NewReplacer("replicas: 1", fmt.Sprint("replicas: ", replicas), "topologyKey: kubernetes.io/hostname", "topologyKey: example.com/rack").Replace(webTemplate)+`---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .Release.Name }}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: {{ .Release.Name }}}}}
`)
	helm3, helm4 := withPlugin(b, ns.Helm(harness.Helm3)), withPlugin(b, ns.Helm(harness.Helm4))
	shellWith(helm3).Must("-ec", fmt.Sprintf(`seq %d | xargs -P 2 -I N helm install web-N "$0" --disable-openapi-validation`, releases), chart)
	ns.Kubectl().Must("wait", "deployments", "--all", "--for=condition=Available", "--timeout=20m")

	compare := func(name string, own, peer func() harness.Result) {
		b.Run(name, func(b *testing.B) {
			var times [2][]time.Duration
			for b.Loop() {
				for i, run := range []func() harness.Result{own, peer} {
					start := time.Now()
					if result := run(); result.ExitCode > 1 || result.Stdout == "" {
						b.Fatal(result)
					}
					times[i] = append(times[i], time.Since(start))
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, unit := range []string{"own-ms", "peer-ms"} {
				slices.Sort(times[i])
				b.ReportMetric(float64(times[i][len(times[i])/2].Milliseconds()), unit)
			}
		})
	}
	running := func(command harness.Command, args ...string) func() harness.Result {
		return func() harness.Result { return command.Run(args...) }
	}
	everywhere := ns.Kubectl().With("-A", "-o", "json")
	compare("check", running(helm4.Command, "reshape", "check", "--live", "-A"), running(everywhere, "get", "nodes,pv,pods,pvc,pdb,services,deployments,daemonsets,statefulsets"))
	compare("status", running(helm4.Command, "reshape", "status", "-A"), running(everywhere, "get", "secrets,pdb"))
	for _, helm := range []harness.Helm{helm3, helm4} {
		upgrade := helm.With("web-1", chart, "--set=other=1")
		compare("diff/"+string(helm.Version), running(upgrade, "reshape", "diff"), running(upgrade, "upgrade", "--dry-run=server"))
	}
}
