//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

const diffTemplate = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: "{{ .Release.Namespace }}"}
      containers:
        - name: web
          image: {{ .Values.image | default "web:1" }}
          {{- if .Values.spelledOut }}
          imagePullPolicy: IfNotPresent
          {{- end }}
          resources: {requests: {cpu: {{ .Values.cpu | default "500m" }}}}
          args:
            - |
              a script that ends the document
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {password: {{ .Values.password | default "first-secret" }}, user: other-secret}
---
apiVersion: v1
kind: Pod
metadata: {name: web-test, labels: {app: web}, annotations: {helm.sh/hook: test}}
spec: {restartPolicy: Never, containers: [{name: test, image: {{ .Values.testImage | default "test" }}}]}
`

type upgradeDiff struct {
	Workloads []struct {
		Name, Restart string
		After         struct{ Kind string }
	}
	Changed []string
}

func TestDiffSaysWhatTheUpgradeDoes(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, diffTemplate)
		helm.MustFail("has none called web; pass --install", "reshape", "diff", "web", chart)
		expectText(t, helm.Must("reshape", "diff", "web", chart, "--install"), "new", "+kind: Deployment", "!-secret")
		helm.Must("reshape", "install", "web", chart)
		ns.AwaitRollout("Deployment", "web", 1)
		for _, step := range []struct{ kubectl, set, changed string }{
			{set: "other=1"},
			{set: "replicas=2", changed: "PodDisruptionBudget/web Deployment/web"},
			{set: "password=second-secret", changed: "Secret/web"},
			{set: "testImage=test:2", changed: "Pod/web-test"},
			{set: "spelledOut=true,cpu=0.5", changed: "Deployment/web"},
			{set: "spelledOut=false", changed: "Deployment/web"},
			{set: "image=web:2", changed: "Deployment/web"},
			{kubectl: "rollout restart deployment/web", set: "other=2"},
			{kubectl: "set image deployment/web web=by-hand", set: "other=3"},
			{kubectl: "set image deployment/web web=web:3", set: "image=web:3", changed: "Deployment/web"},
		} {
			if step.kubectl != "" {
				ns.Kubectl().Must(strings.Fields(step.kubectl)...)
			}
			upgrading := helm.With("web", chart, "--reuse-values", "--set", step.set)
			if version == harness.Helm4 {
				upgrading = upgrading.With("--force-conflicts")
			}
			result := upgrading.Run("reshape", "diff", "-o", "json", "--exit-code")
			var diff upgradeDiff
			if err := json.Unmarshal([]byte(result.Stdout), &diff); err != nil {
				t.Fatal(result)
			}
			expectText(t, result.Stdout+result.Stderr, "!-secret")
			before := podTemplates(ns, "--namespace="+ns.Name)
			upgrading.Must("reshape", "upgrade")
			restarted := podTemplates(ns, "--namespace="+ns.Name) != before
			if strings.Join(diff.Changed, " ") != step.changed || (diff.Workloads[0].Restart == "yes") != restarted || (result.ExitCode == 1) != (restarted || step.changed != "") {
				t.Errorf("after %+v, a restart is %t, and diff had %s", step, restarted, result)
			}
		}

		switching := helm.With("web", chart, "--reuse-values", toDaemonSet)
		expectText(t, switching.Must("reshape", "diff"), "→ DaemonSet", "Handover plan:", "start DaemonSet/web beside Deployment/web", "+kind: DaemonSet")
		expectText(t, switching.Must("reshape", "diff", "--allow-downtime"), "Handover plan:")
		expectText(t, switching.Must("reshape", "diff", "--no-handover"), "→ DaemonSet", "!Handover plan:")
		expectText(t, switching.Run("reshape", "upgrade", "--dry-run").Stderr, "→ DaemonSet", "RESTART", "Handover plan:")
		if result := switching.Run("reshape", "diff", "--set=reshape.replicsa=1"); result.ExitCode != 2 || !strings.Contains(result.Stderr, "did you mean") {
			t.Errorf("a mistake gives %s", result)
		}
	})
}

// upgradeAsDiffSays runs diff and then upgrade of the release rel in the namespace demo, and returns the workloads whose pod template that changed.
func upgradeAsDiffSays(t *testing.T, ns *harness.Namespace, helm harness.Command) (restarted []string) {
	t.Helper()
	state := func() (templates []string, stored map[string]any) {
		plain := ns.Helm(harness.Helm3).With("--namespace=demo")
		stored = map[string]any{}
		for _, o := range decodeObjects(t, []byte(plain.Must("get", "manifest", "rel")+"\n---\n"+plain.Must("get", "hooks", "rel"))) {
			stored[o.GetNamespace()+"/"+o.String()] = o.Object
		}
		return strings.Split(podTemplates(ns, "-A"), "\n"), stored
	}
	templatesBefore, storedBefore := state()
	idle := ns.Kubectl().Must("get", "deployments,statefulsets", "-A", "-o", `jsonpath={range .items[?(@.spec.replicas==0)]}{.kind}/{.metadata.name} {end}`)
	var diff upgradeDiff
	must(t, json.Unmarshal([]byte(helm.Must("reshape", "diff", "-o", "json")), &diff))
	helm.Must("reshape", "upgrade")
	templates, stored := state()
	for _, template := range templates {
		if name, _, _ := strings.Cut(template, " "); !slices.Contains(templatesBefore, template) && !strings.Contains(idle, name+" ") {
			restarted = append(restarted, name)
		}
	}
	var foretold []string
	for _, w := range diff.Workloads {
		if w.Restart != "no" && strings.Contains(strings.Join(templates, "\n"), w.After.Kind+"/"+w.Name+" ") {
			foretold = append(foretold, w.After.Kind+"/"+w.Name)
		}
	}
	slices.Sort(restarted)
	if slices.Sort(foretold); !slices.Equal(foretold, restarted) || (len(diff.Changed) == 0) != (kubetest.Differences(storedBefore, stored) == nil) {
		t.Errorf("diff has %+v, and the upgrade restarts %v and changes %v", diff, restarted, kubetest.Differences(storedBefore, stored))
	}
	return restarted
}
