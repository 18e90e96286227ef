package rules_test

import (
	"os"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

// These are the rules that need a cluster, which the scenarios cannot give them.

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {tier: front}
      containers: [{name: web, image: "web:1"}]
`

func edited(manifests string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(manifests)
}

func running(manifests ...string) *release.Cluster {
	cluster := &release.Cluster{Namespace: "shop"}
	for _, revision := range manifests {
		cluster.Stored = append(cluster.Stored, release.ReadStored([]byte(revision), "shop"))
	}
	return cluster
}

func run(manifests string, cluster *release.Cluster, set ...string) rules.Result {
	return rules.Run(rules.Input{Manifests: [][]byte{[]byte(manifests)}, Values: settings.Arguments{Set: set}.Values(), Cluster: cluster, HooksKnown: true})
}

func reshape(t *testing.T, manifests string, cluster *release.Cluster, set ...string) (string, finding.List) {
	t.Helper()
	result := run(manifests, cluster, set...)
	if err := result.Findings.Err(); err != nil {
		t.Fatal(err)
	}
	return string(result.Release.Bytes(0)), result.Findings
}

// restarts lists the workloads whose pod template differs between two revisions.
func restarts(t *testing.T, before, after string) (names []string) {
	t.Helper()
	old, err := kubetest.Decode([]byte(before))
	if err != nil {
		t.Fatal(err)
	}
	current, err := kubetest.Decode([]byte(after))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range old {
		now, _ := kubetest.Find(current, o.String())
		if o.PodLabels() != nil && (now.Unstructured == nil || kubetest.Differences(o.Field("spec", "template"), now.Field("spec", "template")) != nil) {
			names = append(names, o.String())
		}
	}
	return names
}

func expect(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if wanted, absent := strings.CutPrefix(text, "!"); strings.Contains(output, wanted) == absent {
			t.Errorf("want %q in:\n%s", text, output)
		}
	}
}

func messages(findings finding.List) (text string) {
	for _, f := range findings {
		text += f.ID + ": " + f.Message + "; " + f.Remedy + "\n"
	}
	return text
}

func TestADefaultWaitsForTheNextRealChange(t *testing.T) {
	reshaped, _ := reshape(t, web, nil)
	lone := edited(web, "replicas: 3", "replicas: 1")
	for name, step := range map[string]struct {
		stored  []string
		chart   string
		set     []string
		restart bool
		want    []string
	}{
		"adoption":                {stored: []string{web}, chart: web, want: []string{"!weight: 70", "PodDisruptionBudget", "default-put-off"}},
		"a new image":             {stored: []string{web}, chart: edited(web, "web:1", "web:2"), restart: true, want: []string{"weight: 70", "!default-put-off"}},
		"a setting":               {stored: []string{web}, chart: web, set: []string{"reshape.antiAffinity.mode=preferred"}, restart: true, want: []string{"weight: 70"}},
		"a setting that removes":  {stored: []string{reshaped}, chart: web, set: []string{"reshape.antiAffinity.mode=none"}, restart: true, want: []string{"!weight: 70"}},
		"scaling up":              {stored: []string{lone}, chart: web, want: []string{"replicas: 3", "PodDisruptionBudget"}},
		"scaling down":            {stored: []string{reshaped}, chart: lone, want: []string{"replicas: 1", "!kind: PodDisruptionBudget"}},
		"nothing new":             {stored: []string{reshaped}, chart: web, want: []string{"weight: 70", "!default-put-off"}},
		"back from a failed try":  {stored: []string{edited(reshaped, "web:1", "web:2"), web}, chart: web, want: []string{"!weight: 70"}},
		"the chart drops its own": {stored: []string{edited(reshaped, "weight: 70", "weight: 100")}, chart: web, restart: true, want: []string{"weight: 70"}},
	} {
		t.Run(name, func(t *testing.T) {
			output, findings := reshape(t, step.chart, running(step.stored...), step.set...)
			if got := restarts(t, step.stored[len(step.stored)-1], output); (got != nil) != step.restart {
				t.Errorf("these restart: %v\n%s", got, output)
			}
			expect(t, output+messages(findings), step.want...)
		})
	}
}

func TestAnotherSpellingIsNoRealChange(t *testing.T) {
	script := func(scalar string) string {
		return edited(web, `[{name: web, image: "web:1"}]`, "\n      - name: web\n        args:\n        - "+strings.ReplaceAll(scalar, "\n", "\n          ")+"\n")
	}
	fromHelm4 := func(manifests string) string {
		return edited(manifests, "{name: web}", "{name: web, annotations: {"+release.FilenameAnnotation+": web.yaml}}")
	}
	for name, step := range map[string]struct {
		stored, chart string
		restart       bool
	}{
		"Helm 4 cuts the last newline":   {stored: script("|\nrun"), chart: fromHelm4(script("|-\nrun"))},
		"Helm 4 adds a line":             {stored: script(">\nrun\n  fast"), chart: fromHelm4(script(">\nrun\n\n  fast"))},
		"Helm 4 added one more to store": {stored: script(">\nrun\n\n\n  fast"), chart: fromHelm4(script(">\nrun\n\n  fast"))},
		"the chart cuts a newline":       {script("|\nrun"), script("|-\nrun"), true},
		"not the last newline":           {script("|\nrun") + "  paused: false\n", fromHelm4(script("|-\nrun")) + "  paused: false\n", true},
		"the chart adds a line":          {script("|\nrun\n  fast"), fromHelm4(script("|\nrun\n\n  fast")), true},
	} {
		t.Run(name, func(t *testing.T) {
			output, _ := reshape(t, step.chart, running(step.stored))
			if got := restarts(t, step.stored, output); (got != nil) != step.restart {
				t.Errorf("these restart: %v\n%s", got, output)
			}
		})
	}

	output, _ := reshape(t, edited(web, `"web:1"`, `"web:1", env: [], resources: {}`, "{labels:", "{annotations: null, labels:"), running(web))
	expect(t, output, "!weight: 70")
	output, _ = reshape(t, edited(web, `"web:1"`, `"web:1", securityContext: {}`), running(web))
	expect(t, output, "weight: 70")
}

func TestABudgetMindsThoseOfOtherReleases(t *testing.T) {
	beside := func(name, namespace, labels string) *release.Cluster {
		cluster := running()
		cluster.PDBs = release.ReadStored([]byte("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: "+name+"}\nspec: {selector: {matchLabels: "+labels+"}}\n"), namespace).PDBs()
		return cluster
	}
	// Helm refuses an object that is another release's.
	output, _ := reshape(t, web, beside("web", "shop", "{app: other}"))
	expect(t, output, "kind: PodDisruptionBudget", "name: web-2")

	output, findings := reshape(t, web, beside("canary", "shop", "{app: web, track: canary}"))
	expect(t, output+messages(findings), "!kind: PodDisruptionBudget", "PodDisruptionBudget/canary")

	output, _ = reshape(t, web, beside("web", "elsewhere", "{app: web, track: canary}"))
	expect(t, output, "kind: PodDisruptionBudget", "!name: web-2")
}

func TestABudgetThatNeedsALabelWaitsWithIt(t *testing.T) {
	chart := web + "---" + edited(web, "name: web}", "name: worker}", "{app: web}", "{app: web, role: worker}")
	output, findings := reshape(t, chart, running(chart))
	expect(t, output+messages(findings), "!"+release.WorkloadLabel, "a PodDisruptionBudget")
	if got := strings.Count(output, "kind: PodDisruptionBudget"); got != 1 {
		t.Errorf("%d budgets, want only the worker's", got)
	}
	output, _ = reshape(t, edited(chart, "web:1", "web:2"), running(output))
	if got := strings.Count(output, "kind: PodDisruptionBudget"); got != 2 {
		t.Errorf("%d budgets after a new image, want both", got)
	}
}

func TestWhatFormatVersion1StoredDoesNotRestart(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile("../../../testdata/corpus/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for file, set := range map[string][]string{
		"small.yaml": nil,
		"small-with-settings.yaml": {
			"reshape.workloads.edge.kind=Deployment", "reshape.workloads.indexer.kind=DaemonSet",
			"reshape.workloads.wiki.spread.maxSkew=1", "reshape.workloads.queue.antiAffinity.mode=required",
		},
	} {
		stored := read("released/" + file)
		if fresh, _ := reshape(t, read("rendered/small.yaml"), nil, set...); len(restarts(t, stored, fresh)) < 2 {
			t.Errorf("%s differs too little from a fresh install to show anything", file)
		}
		output, _ := reshape(t, read("rendered/small.yaml"), running(stored), set...)
		if got := restarts(t, stored, output); got != nil {
			t.Errorf("from %s these restart: %v\n%s", file, got, output)
		}
	}
}

func TestTheClusterDecidesOnADefaultBudget(t *testing.T) {
	reshaped, _ := reshape(t, web, nil)
	front := func(taints ...release.Taint) *release.Node {
		return &release.Node{Labels: map[string]string{"tier": "front"}, Taints: taints}
	}
	nodes := func(nodes ...*release.Node) func(*release.Cluster) {
		return func(c *release.Cluster) { c.Nodes = nodes }
	}
	forbidden := func(c *release.Cluster) { c.PDBsForbidden = map[string]bool{"shop": true} }
	for name, test := range map[string]struct {
		cluster func(*release.Cluster)
		leftOut string
	}{
		"two nodes":        {cluster: nodes(front(), front())},
		"no nodes yet":     {cluster: nodes(&release.Node{})},
		"a cordoned node":  {cluster: nodes(front(), front(release.CordonTaint))},
		"another tier":     {nodes(front(), &release.Node{}), "only one node"},
		"a dedicated node": {nodes(front(), front(release.Taint{Key: "dedicated", Effect: "NoSchedule"})), "only one node"},
		"no rights":        {forbidden, "you may not create one"},
	} {
		t.Run(name, func(t *testing.T) {
			fresh, upgraded := running(), running(reshaped)
			test.cluster(fresh)
			test.cluster(upgraded)
			output, findings := reshape(t, web, fresh)
			if expect(t, messages(findings), test.leftOut); strings.Contains(output, "kind: PodDisruptionBudget") != (test.leftOut == "") {
				t.Errorf("a fresh install has:\n%s", output)
			}
			output, _ = reshape(t, web, fresh, "reshape.pdb.enabled=true")
			expect(t, output, "kind: PodDisruptionBudget")
			output, _ = reshape(t, web, upgraded)
			expect(t, output, "kind: PodDisruptionBudget")
		})
	}
}

func TestAFormerDaemonSetsReplicasFitTheCluster(t *testing.T) {
	agent := edited(web, "kind: Deployment", "kind: DaemonSet", "  replicas: 3\n", "")
	const convert = "reshape.kind=Deployment,reshape.allow={nodes-uncovered}"

	cluster := running(agent)
	cluster.Workloads = running(agent + "status: {desiredNumberScheduled: 20}\n").Stored[0].Workloads
	result := run(agent, cluster, convert)
	if result.Findings.Err() == nil {
		t.Error("20 pods became 2")
	}
	expect(t, messages(result.Findings), "fewer-pods", "20")
	output, _ := reshape(t, agent, cluster, convert, "reshape.replicas=2")
	expect(t, output, "replicas: 2")

	cluster = running()
	cluster.Nodes = []*release.Node{{Labels: map[string]string{"tier": "front"}}, {}}
	output, _ = reshape(t, edited(agent, `"web:1"`, `"web:1", ports: [{containerPort: 80, hostPort: 80}]`), cluster, convert)
	expect(t, output, "replicas: 1")
	output, _ = reshape(t, agent, cluster, convert)
	expect(t, output, "replicas: 2")
}

func TestARunningBudgetNeverGoesUnsaid(t *testing.T) {
	reshaped, _ := reshape(t, web, nil)
	output, _ := reshape(t, edited(web, "  replicas: 3\n", ""), running(reshaped))
	expect(t, output, "kind: PodDisruptionBudget")

	_, findings := reshape(t, edited(web, "replicas: 3", "replicas: 1"), running(reshaped))
	expect(t, messages(findings), "loses its PodDisruptionBudget")
	_, findings = reshape(t, web+"---"+edited(web, "name: web}", "name: worker}", "{app: web}", "{app: web, role: worker}"), running(reshaped))
	expect(t, messages(findings), "loses its PodDisruptionBudget")
}

func TestARunningPDBThatNeedsALabelOutlastsANewImage(t *testing.T) {
	worker := "---" + edited(web, "name: web}", "name: worker}", "{app: web}", "{app: web, role: worker}")
	stored, _ := reshape(t, web+worker, nil)
	next := edited(web, "web:1", "web:2")

	cluster := running(stored)
	cluster.Nodes = []*release.Node{{Labels: map[string]string{"tier": "front"}}}
	scaledFromOutside, _ := reshape(t, edited(next, "  replicas: 3\n", "")+worker, running(stored))
	onOneNode, _ := reshape(t, next+worker, cluster)
	for _, output := range []string{scaledFromOutside, onOneNode} {
		if got := strings.Count(output, "kind: PodDisruptionBudget"); got != 2 {
			t.Errorf("%d PDBs, want both", got)
		}
	}
	_, findings := reshape(t, edited(next, "replicas: 3", "replicas: 1")+worker, running(stored))
	expect(t, messages(findings), "loses its PodDisruptionBudget")
}

func TestVolumesThatMayNotMoveGetNoBudgetOnSharedNodes(t *testing.T) {
	db := edited(web, "kind: Deployment", "kind: StatefulSet") + "  volumeClaimTemplates: [{metadata: {name: data}}]\n"
	cluster := running()
	for _, want := range []string{"!kind: PodDisruptionBudget", "!kind: PodDisruptionBudget", "kind: PodDisruptionBudget"} {
		cluster.Nodes = append(cluster.Nodes, &release.Node{Labels: map[string]string{"tier": "front"}})
		output, _ := reshape(t, db, cluster)
		expect(t, output, want)
	}
}

func TestNoDaemonSetOnAClusterOfVirtualNodes(t *testing.T) {
	const key = "eks.amazonaws.com/compute-type"
	cluster := running(web)
	cluster.Nodes = []*release.Node{{Labels: map[string]string{"tier": "front", key: "fargate"}, Taints: []release.Taint{{Key: key, Value: "fargate", Effect: "NoSchedule"}}}}
	expect(t, messages(run(web, cluster, "reshape.kind=DaemonSet").Findings), "would have no pods")
	cluster.Nodes = append(cluster.Nodes, &release.Node{Labels: map[string]string{"tier": "front"}})
	reshape(t, web, cluster, "reshape.kind=DaemonSet")
}
