//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

var forecastSeed = flag.Uint64("forecast-seed", 1, "the seed of the combinations that TestForecastsComeTrue tries")

func randomTrial(random *rand.Rand) trial {
	tr := trial{Nodes: pick(random, 1, 2, 2, 3, 3, 4), TestPod: pick(random, "app: web", "app: web", "app: test")}
	tr.Zones = pick(random, 0, 1, min(tr.Nodes, 2), min(tr.Nodes, 3), tr.Nodes)
	w := trialWorkload{
		Name: "web", Kind: pick(random, "Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet"),
		// A full cluster is where forecasts differ.
		Replicas: max(1, tr.Nodes+pick(random, -1, 0, 0, 0, 0, 1)),
		HostPort: random.IntN(4) == 0,
		AvoidKey: pick(random, "", byNode, byNode, byZone),
	}
	if w.AvoidKey != "" {
		w.Avoids = "app: web"
	}
	w.Strategy = pickStrategy(random, w.Kind)
	if limit := pick(random, "", "", "maxUnavailable: 1", "maxUnavailable: 0", "maxUnavailable: 10%", "minAvailable: 1", "minAvailable: 2", "minAvailable: 51%"); limit != "" {
		tr.Budgets = []trialBudget{{"app: web", limit}}
	}
	if kind := pick(random, "", "", "", w.Kind, "Deployment", "DaemonSet"); kind != "" {
		tr.Settings = []string{"--set=reshape.kind=" + kind, "--set=reshape.allow={nodes-uncovered,runs-once}"}
	}
	tr.Workloads = []trialWorkload{w}
	return tr
}

// chosenTrials have what the random ones lack: several workloads, several budgets, Jobs and hard spreads.
func chosenTrials() map[string]trial {
	deployment := func(name string, replicas int, avoids string) trialWorkload {
		return trialWorkload{Name: name, Kind: "Deployment", Replicas: replicas, Avoids: avoids, AvoidKey: byNode}
	}
	spread := func(replicas int, fields string) []trialWorkload {
		return []trialWorkload{{Name: "web", Kind: "Deployment", Replicas: replicas, Spread: fields, Strategy: "strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}}"}}
	}
	web, agent := deployment("web", 2, ""), trialWorkload{Name: "agent", Kind: "DaemonSet"}
	oneDown, allOneDown := trialBudget{"app: web", "maxUnavailable: 1"}, trialBudget{"release: trial", "maxUnavailable: 1"}
	return map[string]trial{
		"rivals with too few nodes": {Nodes: 2, Workloads: []trialWorkload{deployment("web", 2, "release: trial"), deployment("db", 1, "release: trial")}},
		"rivals that fill the nodes": {Nodes: 2, TestPod: "release: trial", Workloads: []trialWorkload{
			deployment("web", 1, "release: trial"), deployment("db", 1, "release: trial"),
		}},
		"a host port of a DaemonSet": {Nodes: 2, Workloads: []trialWorkload{
			{Name: "agent", Kind: "DaemonSet", HostPort: true}, {Name: "web", Kind: "Deployment", Replicas: 1, HostPort: true},
		}},
		"one budget for two full workloads": {Nodes: 2, Budgets: []trialBudget{allOneDown}, Workloads: []trialWorkload{
			deployment("web", 2, "app: web"), deployment("db", 2, "app: db"),
		}},
		"two budgets":                  {Nodes: 2, Workloads: []trialWorkload{web}, Budgets: []trialBudget{oneDown, allOneDown}},
		"a budget with no limit":       {Nodes: 2, Workloads: []trialWorkload{web}, Budgets: []trialBudget{{"app: web", ""}}},
		"a budget over a DaemonSet":    {Nodes: 2, Workloads: []trialWorkload{web, agent}, Budgets: []trialBudget{allOneDown}},
		"a budget over a test Job":     {Nodes: 2, Workloads: []trialWorkload{web}, Budgets: []trialBudget{oneDown}, TestJob: "app: web"},
		"a spread that stalls a drain": {Nodes: 2, Workloads: spread(4, "topologyKey: "+byNode), Budgets: []trialBudget{oneDown}},
		"a spread that just drains":    {Nodes: 2, Workloads: spread(3, "topologyKey: "+byNode), Budgets: []trialBudget{oneDown}},
		"a spread that honours taints": {Nodes: 2, Workloads: spread(4, "nodeTaintsPolicy: Honor, topologyKey: "+byNode), Budgets: []trialBudget{oneDown}},
		"a spread with a lone zone":    {Nodes: 3, Zones: 2, Workloads: spread(4, "topologyKey: "+byZone), Budgets: []trialBudget{oneDown}},
		"a spread with no zones":       {Nodes: 1, Workloads: spread(1, "topologyKey: "+byZone)},
		"a spread with too few zones":  {Nodes: 2, Zones: 2, Workloads: spread(2, "minDomains: 3, topologyKey: "+byZone)},
	}
}

// A forecast has "passes", "blocks" or "not reached" for each stage.
type forecast map[string]string

func (tr trial) forecast(t *testing.T) forecast {
	args := slices.Concat([]string{"check", "-o", "json", "--nodes", strconv.Itoa(tr.Nodes), "--zones", strconv.Itoa(tr.Zones)}, tr.Settings)
	if tr.Settings == nil {
		args = append(args, "--as-is")
	}
	result := harness.NewCommand(t, harness.Filter(t)).WithStdin(tr.manifests(t, "", 1)).Run(args...)
	var output struct{ Forecast forecast }
	if err := json.Unmarshal([]byte(result.Stdout), &output); err != nil {
		t.Fatalf("%v: %s", err, result)
	}
	if slices.Contains(slices.Collect(maps.Values(output.Forecast)), "blocks") && result.ExitCode != 1 {
		t.Errorf("a stage blocks, yet check found nothing: %s", result)
	}
	return output.Forecast
}

// run finds out on the cluster.
func (tr trial) run(t *testing.T) forecast {
	r := tr.start(t, harness.Helm3)
	var flags []string
	if tr.Settings != nil { // only Helm 4 shows the filter a test pod
		r.helm = r.Helm(harness.Helm4)
		flags = r.helm.PostRenderer(tr.Settings...)
	}
	deploying := r
	deploying.helm.Command = r.helm.With(flags...)
	if !deploying.deploy(tr, 1) {
		return forecast{"install": "blocks", "test": "not reached", "drain": "not reached", "upgrade": "not reached"}
	}
	tested := r.test()
	drained, _ := r.drain(r.hardestNode())
	words := map[bool]string{true: "passes", false: "blocks"}
	return forecast{"install": "passes", "test": words[tested], "drain": words[drained], "upgrade": words[deploying.deploy(tr, 2)]}
}

func TestForecastsComeTrue(t *testing.T) {
	t.Parallel()
	trials := chosenTrials()
	random := rand.New(rand.NewPCG(*forecastSeed, 0))
	for i := range 44 {
		trials[fmt.Sprintf("seeded %02d", i)] = randomTrial(random)
	}
	count := newTally(t, "on the cluster")
	for name, tr := range trials {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			predicted, observed := tr.forecast(t), tr.run(t)
			if !maps.Equal(predicted, observed) {
				t.Errorf("check says %v\nthe cluster  %v\nfor %+v", predicted, observed, tr)
			}
			for stage, outcome := range observed {
				count(stage + " " + outcome)
			}
		})
	}
}
