//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// BenchmarkSwitch times a switch of kinds with room, in alternate directions, with a pod for each node:
//
//	e2e/run -run '^$' -bench 'Switch$' -benchtime 4x
func BenchmarkSwitch(b *testing.B) {
	for _, version := range []harness.HelmVersion{harness.Helm3, harness.Helm4} {
		for _, nodes := range []int{5, 50} {
			for _, way := range []string{"plain", "handover"} {
				b.Run(fmt.Sprintf("%s/%d nodes/%s", version, nodes, way), func(b *testing.B) {
					s := installSwitching(b, version, nodes, nodes, fmt.Sprint("replicas=", nodes))
					kind, next := "Deployment", "DaemonSet"
					for b.Loop() {
						kind, next = next, kind
						args := s.upgrade("kind=" + kind)
						if way == "plain" {
							args = append(args[1:], "--wait")
						}
						s.helm.Must(args...)
						b.StopTimer()
						s.AwaitRollout(kind, "web", nodes)
						harness.Await(b, "the old pods to go", func() error {
							if pods := len(s.Pods("")); pods != nodes {
								return fmt.Errorf("there are %d pods", pods)
							}
							return nil
						})
						b.StartTimer()
					}
				})
			}
		}
	}
}

// BenchmarkSwitchOnFullNodes times a rolling update and then a switch of kinds, where each of 100 nodes has a
// pod with a host port:
//
//	e2e/run -run '^$' -bench SwitchOnFullNodes -benchtime 1x
func BenchmarkSwitchOnFullNodes(b *testing.B) {
	const nodes = 100
	for _, test := range []struct {
		from, to, maxUnavailable string
		floor                    int
	}{
		{"Deployment", "DaemonSet", "25%", 75},
		{"DaemonSet", "Deployment", "10%", 90},
		{"DaemonSet", "Deployment", "1", 99},
	} {
		b.Run(fmt.Sprintf("%s/maxUnavailable %s", test.from, test.maxUnavailable), func(b *testing.B) {
			var rolling, switching time.Duration
			for b.Loop() {
				s := installSwitching(b, harness.Helm4, nodes, nodes, "kind="+test.from, fmt.Sprint("replicas=", nodes), "hostPort=true", "maxUnavailable="+test.maxUnavailable)
				start := time.Now()
				s.helm.Must(s.upgrade("image=next")...)
				s.Kubectl().Must("rollout", "status", test.from+"/web", "--timeout=30m")
				rolling += time.Since(start)
				if slices.ContainsFunc(s.AwaitRollout(test.from, "web", nodes), func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image != "next" }) {
					b.Fatal("the rolling update left an old pod")
				}
				s.traffic.Until(nodes)

				start = time.Now()
				s.helm.Must(s.upgrade("kind=" + test.to)...)
				switching += time.Since(start)
				s.expect(test.to, nodes, test.floor)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rolling.Seconds()/float64(b.N), "rolling-s")
			b.ReportMetric(switching.Seconds()/float64(b.N), "switch-s")
		})
	}
}
