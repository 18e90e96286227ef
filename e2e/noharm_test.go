//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

var (
	noHarmSeed   = flag.Uint64("noharm-seed", 1, "the seed of the releases and clusters that TestNeverWorseThanPlainHelm tries")
	noHarmTrials = flag.Int("noharm-trials", 12, "how many of them")
)

func oneIn(random *rand.Rand, n int) bool { return random.IntN(n) == 0 }

func randomRelease(random *rand.Rand) trial {
	tr := trial{Nodes: pick(random, 1, 2, 2, 3, 3, 4), TestPod: pick(random, "app: web", "release: trial", "app: test"), GPUs: pick(random, 1, 2, 2)}
	tr.Zones, tr.Front, tr.Tainted = min(tr.Nodes, pick(random, 1, 2, 3)), 1+random.IntN(tr.Nodes), min(tr.Nodes-1, pick(random, 0, 0, 0, 1, 2))
	for _, name := range []string{"web", "db"}[:pick(random, 1, 1, 2)] {
		w := trialWorkload{
			Name: name, Kind: pick(random, "Deployment", "Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet"), Replicas: pick(random, 1, 2, 2, 2, 3, 4),
			HostPort: oneIn(random, 8), GPU: oneIn(random, 5), OnlyFront: oneIn(random, 4), Tolerates: oneIn(random, 2), AvoidKey: pick(random, byNode, byNode, byZone),
		}
		w.Strategy = pickStrategy(random, w.Kind)
		switch random.IntN(12) {
		case 0, 1:
			w.Avoids = "app: " + name
		case 2:
			w.Avoids = pick(random, "app: web", "release: trial")
		case 3:
			w.Seeks = "app: web"
			if name != "web" { // Unless it can follow web to any node, a drain strands it under plain Helm too.
				w.OnlyFront, w.Tolerates = tr.Workloads[0].OnlyFront, tr.Workloads[0].Tolerates
			}
		case 4:
			w.Spread = "topologyKey: " + w.AvoidKey
		}
		if w.Kind != "DaemonSet" && oneIn(random, 6) {
			w.Claim = pick(random, "ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod")
		}
		w.Replicas = min(w.Replicas, tr.room(w))
		if w.Kind != "DaemonSet" && oneIn(random, 5) {
			w.MaxReplicas = w.Replicas + random.IntN(3)
		}
		tr.Workloads = append(tr.Workloads, w)
	}
	if oneIn(random, 8) {
		tr.Budgets = []trialBudget{{"app: web", pick(random, "maxUnavailable: 1", "minAvailable: 1")}}
	}
	return tr
}

// room returns how many of a workload's pods fit by themselves. A release that does not install shows little.
func (tr trial) room(w trialWorkload) int {
	nodes := tr.Nodes
	if w.OnlyFront {
		nodes = tr.Front
	}
	if !w.Tolerates {
		nodes = min(nodes, tr.Nodes-tr.Tainted)
	}
	if w.Seeks != "" || strings.HasPrefix(w.Claim, "ReadWriteOnce") {
		nodes = 1
	}
	switch {
	case w.Claim == "ReadWriteOncePod":
		return 1
	case w.Avoids != "" && w.AvoidKey == byZone:
		return min(nodes, tr.Zones)
	case w.Avoids != "" || w.HostPort || w.Spread != "" && nodes < tr.Nodes:
		return nodes
	case w.GPU:
		return nodes * tr.GPUs
	}
	return w.Replicas
}

const notInstalled = "the install does not finish"

// blockedStages takes the release through its life, and returns the stages that do not finish, each with
// what is known of the cause. Either deployer is the plugin's word or none. A stage that is not reached counts too.
func (tr trial) blockedStages(r trialRun, installer, upgrader []string) map[string]string {
	blocked := map[string]string{}
	installed := r.deploy(tr, 1, installer...)
	if len(installer) != len(upgrader) {
		if !installed {
			r.t.Skip("plain Helm leaves nothing to adopt")
		}
		installed = r.deploy(tr, 1, upgrader...)
	}
	stage := func(name string, run func() (bool, string)) {
		if !installed {
			blocked[name] = notInstalled
		} else if finished, cause := run(); !finished {
			blocked[name] = cause
		}
	}
	stage("install", func() (bool, string) { return true, "" })
	stage("test", func() (bool, string) { return r.test(), "" })
	// A later drain is harder, since pods do not return to a node. Plain Helm may place them otherwise,
	// so the drains count as one stage.
	stage("drain", func() (emptied bool, cause string) {
		for _, node := range r.Nodes {
			if emptied, cause = r.drain(node); !emptied {
				break
			}
		}
		return emptied, cause
	})
	stage("upgrade", func() (bool, string) { return r.deploy(tr, 2, upgrader...), "" })
	return blocked
}

// hasEditedWorkload reports whether the stored revision has one that is neither version of the chart's.
func (tr trial) hasEditedWorkload(r trialRun) bool {
	chart := decodeObjects(r.t, []byte(tr.manifests(r.t, r.Name, 1)+"---"+tr.manifests(r.t, r.Name, 2)))
	return slices.ContainsFunc(decodeObjects(r.t, []byte(r.helm.Must("get", "manifest", "trial"))), func(o kubetest.Object) bool {
		return o.PodLabels() != nil && !slices.ContainsFunc(chart, func(own kubetest.Object) bool { return kubetest.Differences(own.Object, o.Object) == nil })
	})
}

func TestNeverWorseThanPlainHelm(t *testing.T) {
	t.Parallel()
	count := newTally(t, "trials")
	for i := range *noHarmTrials {
		random := rand.New(rand.NewPCG(*noHarmSeed, uint64(i)))
		tr, version, plugin := randomRelease(random), pick(random, harness.Helm3, harness.Helm4), []string{"reshape"}
		installer := pick(random, plugin, plugin, nil) // The others adopt a running release.
		t.Run(fmt.Sprintf("%03d", i), func(t *testing.T) {
			t.Parallel()
			r := tr.start(t, version)
			r.helm = withPlugin(t, r.helm)
			blocked := tr.blockedStages(r, installer, plugin)
			for what, text := range map[string]string{"a budget": "unhealthyPodEvictionPolicy", "anti-affinity": "weight: 70"} {
				if strings.Contains(r.helm.Must("get", "manifest", "trial"), text) {
					count("gains " + what)
				}
			}
			if len(blocked) == 0 {
				count("passes all")
				return
			}
			blockedAnyway := tr.blockedStages(tr.start(t, version), nil, nil)
			for stage, cause := range blocked {
				if _, both := blockedAnyway[stage]; both {
					count(stage + " blocks either way")
				} else if stage == "drain" && strings.Contains(cause, "Insufficient") {
					count("drain waits for free resources")
				} else if (cause == notInstalled || stage == "upgrade") && !tr.hasEditedWorkload(r) {
					count(stage + " is left to the scheduler's luck") // Rivals may take each other's nodes.
				} else {
					t.Errorf("%s blocks only with the plugin (%s), under %s, installed by %v: %+v", stage, cause, version, installer, tr)
				}
			}
		})
	}
}
