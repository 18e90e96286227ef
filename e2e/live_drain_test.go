//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

var (
	liveSeed   = flag.Uint64("live-seed", 1, "the seed of the clusters that TestLiveCheckForetellsDrains tries")
	liveTrials = flag.Int("live-trials", 8, "how many of them")
)

// randomCluster crowds randomRelease's nodes, and gives most workloads a budget.
func randomCluster(random *rand.Rand) trial {
	tr := randomRelease(random)
	for tr.Nodes == 1 {
		tr = randomRelease(random)
	}
	tr.Budgets, tr.Workloads = nil, append(tr.Workloads, trialWorkload{Name: "batch", Kind: "Deployment", Replicas: pick(random, 1, 2, 3), Tolerates: true})
	limit := func() string {
		return pick(random, "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 50%", "minAvailable: 1", "minAvailable: 51%") +
			pick(random, "", "", "\n  unhealthyPodEvictionPolicy: AlwaysAllow")
	}
	for i := range tr.Workloads {
		w := &tr.Workloads[i]
		w.CPU, w.NeverReady, w.MaxReplicas = pick(random, 0, 0, 12, 20, 30), oneIn(random, 12), 0
		if w.Kind != "DaemonSet" && !oneIn(random, 4) {
			tr.Budgets = append(tr.Budgets, trialBudget{"app: " + w.Name, limit()})
		}
	}
	if oneIn(random, 6) {
		tr.Budgets = append(tr.Budgets, trialBudget{"release: trial", limit()})
	}
	tr.Other = pick(random, "", "", "", "",
		"{apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {app: web}}, spec: {containers: [{name: main, image: app}]}}",
		"{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {metadata: {labels: {app: web}}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}")
	return tr
}

type nodeVerdict struct {
	Name, Drain, DependsOn string
	Causes                 []struct{ Object, Workload, Release, Remedy string }
}

func liveVerdicts(t *testing.T, helm harness.Helm, args ...string) map[string]nodeVerdict {
	t.Helper()
	var output struct{ Nodes []nodeVerdict }
	if result := helm.Run(append([]string{"reshape", "check", "--live", "-o", "json"}, args...)...); json.Unmarshal([]byte(result.Stdout), &output) != nil {
		t.Fatal(result)
	}
	verdicts := map[string]nodeVerdict{}
	for _, node := range output.Nodes {
		verdicts[node.Name] = node
	}
	return verdicts
}

// awaitQuiet waits until no pod is starting or stopping, and none has changed for a while, or until stop says so.
func (r trialRun) awaitQuiet(period time.Duration, stop func() bool) {
	previous, since := "", time.Now()
	harness.Await(r.t, "the pods to come to rest", func() error {
		state := ""
		for _, pod := range r.Pods("") {
			resting := pod.Status.StartTime != nil && pod.DeletionTimestamp == nil || isUnschedulable(pod) && !strings.Contains(fmt.Sprint(pod.Status), "unbound")
			if state += fmt.Sprint(pod.UID, pod.Spec.NodeName, pod.Status.Phase, harness.IsReady(pod)); !resting {
				since = time.Now()
			}
		}
		if state != previous || state == "" {
			previous, since = state, time.Now()
		}
		if !stop() && time.Since(since) < period {
			return errors.New("they are changing")
		}
		return nil
	})
}

// kubectlRetry is a little longer than kubectl waits after a refused eviction.
const kubectlRetry = 8 * time.Second

// drainAsForetold runs the real command, and returns the verdict with what came of it.
func (r trialRun) drainAsForetold(node string) string {
	r.awaitQuiet(3*time.Second, func() bool { return false })
	verdict := liveVerdicts(r.t, r.helm)[node]
	before := r.Kubectl().Must("get", "pods,pdb", "-o", "wide")
	start := func() *harness.Process {
		return r.Kubectl().Start("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--force", "--timeout", harness.Patience.String())
	}
	drain := start()
	defer r.patchNode(node, `{"spec": {"unschedulable": false}}`)
	if verdict.Drain != "passes" {
		r.awaitQuiet(kubectlRetry, drain.Exited)
		drain.Signal(syscall.SIGKILL)
	}
	result := drain.Wait()
	if passed := result.ExitCode == 0; passed && verdict.Drain == "blocks" || !passed && verdict.Drain == "passes" {
		r.t.Fatalf("check says %+v of:\n%s\nand the drain has %s", verdict, before, result)
	} else if passed {
		return verdict.Drain + ", and drained"
	}
	shell := r.Kubectl().WithEnv("PATH=" + filepath.Dir(r.Kubectl().Path) + ":" + os.Getenv("PATH"))
	shell.Path = "/bin/sh"
	for _, cause := range verdict.Causes {
		shell.Must("-ec", cause.Remedy)
	}
	if result := start().Wait(); result.ExitCode != 0 {
		r.t.Fatalf("after the remedies of %+v for:\n%s\nthe drain has %s", verdict, before, result)
	}
	return verdict.Drain + ", and drained only once mended"
}

func TestLiveCheckForetellsDrains(t *testing.T) {
	t.Parallel()
	count := newTally(t, "verdicts")
	for i := range *liveTrials {
		random := rand.New(rand.NewPCG(*liveSeed, uint64(i)))
		tr := randomCluster(random)
		t.Run(fmt.Sprintf("%03d", i), func(t *testing.T) {
			t.Parallel()
			t.Logf("%+v", tr)
			r := tr.start(t, pick(random, harness.Helm3, harness.Helm4))
			r.helm = withPlugin(t, r.helm)
			r.helm.Must("install", "trial", harness.LiteralChart(t, tr.manifests(t, r.Name, 1)))
			r.awaitQuiet(3*time.Second, func() bool { return false })
			if ready := slices.DeleteFunc(r.Pods("app=web"), func(pod corev1.Pod) bool { return !harness.IsReady(pod) }); len(ready) > 0 && oneIn(random, 6) {
				r.Kubectl().Must("patch", "pod", ready[0].Name, "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`)
			}
			for _, node := range r.Nodes[:2] {
				count(r.drainAsForetold(node))
			}
		})
	}
}
