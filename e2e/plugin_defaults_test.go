//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func budgetNames(ns *harness.Namespace) string {
	return strings.TrimSpace(ns.Kubectl().Must("get", "pdb", "-o", "jsonpath={.items[*].metadata.name}"))
}

// installWeb installs or upgrades two replicas of a chart with the plugin, and returns what that says.
func installWeb(t *testing.T, helm harness.Helm, chart string, flags ...string) string {
	t.Helper()
	result := withPlugin(t, helm).With(flags...).Run("reshape", "upgrade", "--install", "web", chart, "--set=replicas=2")
	if result.ExitCode != 0 {
		t.Fatal(result)
	}
	return result.Stderr
}

func TestPluginGivesTwoReplicasABudgetAndAntiAffinity(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		for _, flag := range []string{"--set=kind=Deployment", "--set=kind=DaemonSet,reshape.kind=Deployment"} {
			ns := harness.SharedCluster(t).Namespace(t, 2)
			expectText(t, installWeb(t, ns.Helm(version), harness.Chart(t, filterTemplate), flag), "pdb-added", "anti-affinity")
			expectText(t, ns.Kubectl().Must("get", "deployments,pdb", "-o=jsonpath={..weight} {.items[*].kind}"), "70 Deployment PodDisruptionBudget")
		}
	})
}

// Kubernetes evicts no pod that has two budgets.
func TestPluginAddsNoBudgetBesideOneInTheCluster(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		helm, chart := ns.Helm(version), harness.Chart(t, filterTemplate)
		ns.Kubectl().Must("create", "pdb", "other", "--selector", "app=other", "--max-unavailable", "1")
		for range 2 { // The second time, the release's own is in the cluster.
			if installWeb(t, helm, chart); budgetNames(ns) != "other web" {
				t.Fatalf("the budgets are %q", budgetNames(ns))
			}
		}
		ns.Kubectl().Must("create", "pdb", "platform", "--selector", "app=web", "--max-unavailable", "1")
		if expectText(t, installWeb(t, helm, chart), "PodDisruptionBudget/platform", "loses its PodDisruptionBudget"); budgetNames(ns) != "other platform" {
			t.Fatalf("the budgets are %q", budgetNames(ns))
		}
		expectText(t, installWeb(t, helm, chart, "--set=reshape.pdb.maxUnavailable=2"), "warning", "PodDisruptionBudget/platform")
	})
}

func TestPluginCountsABudgetThatIsAHook(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		chart := harness.Chart(t, filterTemplate+`---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hooked, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
`)
		for range 2 {
			if installWeb(t, ns.Helm(version), chart); budgetNames(ns) != "hooked" {
				t.Fatalf("the budgets are %q", budgetNames(ns))
			}
		}
		// Helm 3 shows its hooks only in a dry run, which must not get the plugin's own flags.
		ns = harness.SharedCluster(t).Namespace(t, 0)
		if installWeb(t, ns.Helm(version), chart, "--no-handover"); budgetNames(ns) != "hooked" {
			t.Fatalf("with --no-handover, the budgets are %q", budgetNames(ns))
		}
	})
}

func TestPluginAddsNoBudgetForOneEligibleNode(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := ns.Helm(version), harness.Chart(t, filterTemplate)
		taint := func(suffix string) { ns.Kubectl().Must("taint", "node", ns.Nodes[1], "dedicated:NoSchedule"+suffix) }
		taint("")
		if expectText(t, installWeb(t, helm, chart), "only one node"); budgetNames(ns) != "" {
			t.Fatal("a budget blocks the node's drain")
		}
		taint("-")
		ns.Kubectl().Must("cordon", ns.Nodes[1])
		installWeb(t, helm, chart)
		taint("")
		if installWeb(t, helm, chart); budgetNames(ns) != "web" {
			t.Fatal("a cordoned node does not count, or the budget has been taken away")
		}
	})
}

func TestPluginInstallsForAUserWithNoRightsOverBudgets(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		ns.Kubectl().Must("create", "role", "deployer", "--verb=*", "--resource=deployments,services,secrets")
		ns.Kubectl().Must("create", "rolebinding", "deployer", "--role=deployer", "--user=deployer")
		for range 2 {
			expectText(t, installWeb(t, ns.Helm(version), harness.Chart(t, filterTemplate), "--kube-as-user=deployer"), "you may not create one")
		}
		ns.AwaitRollout("Deployment", "web", 2)
	})
}

func TestPluginRefusesToShrinkARunningDaemonSetUnasked(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 4)
		helm, chart := withPlugin(t, ns.Helm(version)).With("--set=kind=DaemonSet"), harness.Chart(t, filterTemplate)
		helm.Must("install", "web", chart)
		ns.AwaitRollout("DaemonSet", "web", 4)
		refusal := helm.MustFail("4 pods", "reshape", "upgrade", "web", chart, "--set=reshape.kind=Deployment")
		helm.Must("reshape", "upgrade", "web", chart, "--set=reshape.kind=Deployment", "--set", firstSetting(t, refusal.Stderr))
		ns.AwaitRollout("Deployment", "web", 4)
	})
}

// firstSetting returns the first assignment that a remedy gives.
func firstSetting(t *testing.T, text string) string {
	t.Helper()
	setting := regexp.MustCompile(`reshape\.\S+=[^\s,;]+`).FindString(text)
	if setting == "" {
		t.Fatalf("no setting in:\n%s", text)
	}
	return setting
}

func TestCheckMendsARolloutThatWaitsForItsClaim(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		tr := trial{Nodes: 2, Workloads: []trialWorkload{{Name: "web", Kind: "Deployment", Replicas: 1, Claim: "ReadWriteOncePod"}}}
		r := tr.start(t, version)
		r.helm = withPlugin(t, r.helm)
		if !r.deploy(tr, 1, "reshape") || r.deploy(tr, 2, "reshape") {
			t.Fatal("want an install that finishes, and an upgrade that does not")
		}
		found := r.helm.Run("reshape", "check", "trial", harness.LiteralChart(t, tr.manifests(t, r.Name, 2)), "--nodes=2").Stdout
		expectText(t, found, "upgrade  blocks")
		if r.helm.Command = r.helm.With("--set", firstSetting(t, found)); !r.deploy(tr, 3, "reshape") {
			t.Errorf("the remedy does not work:\n%s", found)
		}
	})
}

func TestANewDaemonSetRollsOnNodesWithOneGPU(t *testing.T) {
	t.Parallel()
	tr := trial{Nodes: 2, GPUs: 1, Workloads: []trialWorkload{{Name: "web", Kind: "Deployment", Replicas: 2, GPU: true, Strategy: "strategy: {rollingUpdate: {maxUnavailable: 0}}"}}}
	r := tr.start(t, harness.Helm4)
	r.helm.Command = withPlugin(t, r.helm).With("--set=reshape.kind=DaemonSet")
	if !r.deploy(tr, 1, "reshape") || !r.deploy(tr, 2, "reshape") {
		t.Error("a pod waits for a GPU")
	}
}

func TestSpreadHoldsAfterEveryRollout(t *testing.T) {
	t.Parallel()
	f := newFiltered(t, harness.Helm4, 3)
	for _, image := range []string{"one", "two", "three", "four"} {
		f.deploy("replicas=6,image="+image, "--set=reshape.spread.whenUnsatisfiable=DoNotSchedule")
		inZone := map[string]int{}
		for _, pod := range f.AwaitRollout("Deployment", "web", 6) {
			if inZone[pod.Spec.NodeName]++; inZone[pod.Spec.NodeName] > 2 {
				t.Fatalf("image %s ends with more than 2 of 6 pods in one of 3 zones", image)
			}
		}
	}
}

const blockScalars = `apiVersion: v1
kind: ConfigMap
metadata: {name: files}
data:
  folded: >
    text
      indented
  crontab: |
    * * * * * run
---
apiVersion: v1
kind: ConfigMap
metadata: {name: bare}
data:
  password: |-
    secret
---
apiVersion: v1
kind: ConfigMap
metadata: {name: single}
data:
  {{- /* Bitnami's charts do this with a password. */}}
  {{- if and .Release.IsUpgrade (not (lookup "v1" "ConfigMap" .Release.Namespace "single")) }}{{ fail "no cluster" }}{{ end }}
  only: |
    text
---
apiVersion: v1
kind: ConfigMap
metadata: {name: spaced}
data:
  text: |
    a{{ " " }}
    b
---
apiVersion: v1
kind: ConfigMap
metadata: {name: random}
data:
  key: |
    {{ randAlpha 8 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web
          args:
            - >
              text
                indented
            - |
              run
{{- /* no newline */ -}}`

// Helm 4 changes these on their way to a post-renderer.
func TestPluginKeepsBlockScalarsAsTheChartWroteThem(t *testing.T) {
	t.Parallel()
	chart := harness.Chart(t, blockScalars)
	texts := func(ns *harness.Namespace) string {
		return ns.Kubectl().Must("get", "configmap/files", "configmap/bare", "configmap/single", "configmap/spaced", "deployment/web", "-o=jsonpath={..data}{..args}")
	}
	plain, reshaped, running := harness.SharedCluster(t).Namespace(t, 0), harness.SharedCluster(t).Namespace(t, 0), harness.SharedCluster(t).Namespace(t, 0)
	plain.Helm(harness.Helm4).Must("install", "web", chart)
	for range 2 {
		withPlugin(t, reshaped.Helm(harness.Helm4)).Must("reshape", "upgrade", "--install", "web", chart)
		if texts(reshaped) != texts(plain) {
			t.Errorf("the plugin gives %s\nand plain Helm %s", texts(reshaped), texts(plain))
		}
	}
	expectText(t, reshaped.Helm(harness.Helm4).Must("get", "manifest", "web"), "crontab: |\n")
	expectText(t, reshaped.Kubectl().Must("get", "configmap/random", "-o=jsonpath={.data}"), `\n"`)

	// Pods that already run with the changed text are not restarted for it.
	helm := withPlugin(t, running.Helm(harness.Helm4))
	helm.With(helm.PostRenderer()...).Must("install", "web", chart)
	if texts(running) == texts(plain) {
		t.Fatal("Helm 4 no longer changes block scalars")
	}
	helm.Must("reshape", "upgrade", "web", chart)
	expectText(t, running.Kubectl().Must("get", "deployment/web", "-o=jsonpath=[{.metadata.generation}]"), "[1]")
}
