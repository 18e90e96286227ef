//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/dynamic"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/postrender"
)

var examplePolicy = filepath.Join(harness.Root(), "examples", "policy.yaml")

// strictPolicy has the defaults that charts most often contradict.
const strictPolicy = `
reshape:
  minReplicas: 3
  podDefaults:
    metadata: {labels: {team: platform}, annotations: {owner: platform}}
    spec:
      priorityClassName: standard
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      nodeSelector: {example.com/pool: apps}
      tolerations: [{key: example.com/dedicated, operator: Exists}]
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: tmp, emptyDir: {}}]
      initContainers: &all
      - name: "*"
        env: [{name: TZ, value: UTC}]
        volumeMounts: [{name: tmp, mountPath: /tmp}]
        resources: {requests: {cpu: 200m, memory: 200Mi}, limits: {cpu: 200m, memory: 200Mi}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      containers: *all
`

// taken lists the fields of a chart's object that another lacks. Counts may rise, and lists may grow at their end.
func taken(path string, chart, result any) (lost []string) {
	switch own := chart.(type) {
	case nil:
	case map[string]any:
		fields, _ := result.(map[string]any)
		for key, value := range own {
			lost = append(lost, taken(path+"."+key, value, fields[key])...)
		}
	case []any:
		items, _ := result.([]any)
		if len(items) < len(own) {
			return []string{path}
		}
		for i, item := range own {
			lost = append(lost, taken(fmt.Sprintf("%s.%d", path, i), item, items[i])...)
		}
	default:
		before, _ := chart.(int64)
		after, _ := result.(int64)
		isCount := slices.Contains([]string{".spec.replicas", ".spec.minReplicas", ".spec.minReplicaCount"}, path)
		if chart != result && (!isCount || before == 0 || after < before) && (chart != "" || !strings.HasSuffix(path, ".priorityClassName")) {
			return []string{path}
		}
	}
	return lost
}

func podSpecOf(o kubetest.Object) map[string]any {
	path := map[string]string{"Pod": "spec", "CronJob": "spec.jobTemplate.spec.template.spec"}[o.GetKind()]
	if path == "" {
		path = "spec.template.spec"
	}
	spec, _ := o.Field(strings.Split(path, ".")...).(map[string]any)
	return spec
}

func TestCorpusLosesNothingToAPolicy(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 0)
	installCorpusCRDs(ns)
	server := dryRunner{dynamic.NewForConfigOrDie(ns.Config), ns.Name}
	example, err := os.ReadFile(examplePolicy)
	if err != nil {
		t.Fatal(err)
	}
	manual := docBlocks(t, "policy.md", "# One policy for many charts", "yaml")[0]
	for name, policy := range map[string]string{"example": string(example), "manual": manual, "strict": strictPolicy} {
		values, err := settings.ParseValues([]byte(policy))
		if err != nil {
			t.Fatal(err)
		}
		var pods, accepted, rejectedAnyway int
		files := corpusFiles(t, "rendered/*.yaml")
		for _, file := range files {
			t.Run(name+"/"+filepath.Base(file), func(t *testing.T) {
				input, before := readObjects(t, file)
				renderer := &postrender.Renderer{Values: values}
				result, err := renderer.Render(input)
				if err == nil {
					err = kubetest.CheckPromises(renderer, input, result)
				}
				if err != nil {
					t.Fatal(err)
				}
				// With no settings, test pods lose labels and stalling rollouts are mended. That is not the policy's doing.
				after, withoutPolicy := decodeObjects(t, result.Bytes()), reshapeAccepting(t, input)
				for _, original := range before {
					o, kept := original.Before(after)
					plain, _ := original.Before(withoutPolicy)
					byDefault := taken("", original.Object, plain.Object)
					lost := slices.DeleteFunc(taken("", original.Object, o.Object), func(path string) bool { return slices.Contains(byDefault, path) })
					if !kept || len(lost) > 0 {
						t.Errorf("%s is gone or has lost %v", original, lost)
					}
					if o.GetKind() == "DaemonSet" && !reflect.DeepEqual(podSpecOf(o)["nodeSelector"], podSpecOf(original)["nodeSelector"]) {
						t.Errorf("%s has lost nodes", o)
					}
					if o.PodLabels() != nil {
						pods++
						mayExist := !o.IsHook() && (o.GetKind() == "Job" || o.GetKind() == "Pod")
						if strings.Contains(fmt.Sprint(podSpecOf(o)["tolerations"]), "example.com/dedicated") == mayExist {
							t.Errorf("%s has the tolerations %v", o, podSpecOf(o)["tolerations"])
						}
					}
				}
				for _, o := range after {
					original, existed := o.Before(before)
					if existed && kubetest.Differences(original.Object, o.Object) == nil {
						continue
					}
					if err := server.create(t, o); err == nil {
						accepted++
					} else if !existed || server.create(t, original) == nil {
						t.Errorf("%s is rejected: %v", o, err)
					} else {
						rejectedAnyway++
						t.Logf("%s is rejected, as its input is: %v", o, err)
					}
				}
			})
		}
		t.Logf("%s: %d charts with %d pod templates; %d changed objects accepted, %d rejected as their input is", name, len(files), pods, accepted, rejectedAnyway)
		if accepted == 0 {
			t.Error("the policy changed nothing")
		}
	}
}

const chartWithHooks = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  {{- if not .Values.scaledOutside }}
  replicas: 1
  {{- end }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: web}]
{{- range $name, $events := .Values.jobs }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  {{- if ne $events "none" }}
  annotations: {helm.sh/hook: {{ $events }}}
  {{- end }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: job}]
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers: [{name: app, image: test}]
`

// policyNamespace has the PriorityClass that the example policy needs.
func policyNamespace(t *testing.T) *harness.Namespace {
	ns := harness.SharedCluster(t).Namespace(t, 2)
	ns.Kubectl().WithStdin(`{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "standard"}, "value": 0}`).
		Must("apply", "--server-side", "-f", "-")
	return ns
}

func TestPolicyInstallsAndTestsOnTaintedNodes(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := policyNamespace(t)
		ns.Kubectl().Must("taint", "nodes", "-l", harness.PoolLabel+"="+ns.Name, "example.com/dedicated=apps:NoSchedule")
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, chartWithHooks)
		timeout := "--timeout=" + harness.Patience.String()
		install := []string{"reshape", "install", "web", chart, "-f", examplePolicy, "--set=jobs.migrate=none,jobs.farewell=pre-delete"}
		const installHooks = "--set=jobs.prepare=pre-install,jobs.announce=post-install"

		if version == harness.Helm4 {
			result := helm.Run(append(install, installHooks, timeout)...)
			expectText(t, result.String(), "STATUS: deployed", "!hook-unreached")
		} else {
			// The hook can never start, and the warning must not wait for that.
			stuck := helm.Start(append(install, installHooks, "--timeout=3s")...).Wait()
			warnings, _, failed := strings.Cut(stuck.Stderr, "INSTALLATION FAILED")
			expectText(t, warnings, "Job/prepare", "this pre-install hook runs without reshape.podDefaults", "Job/announce", "!Job/farewell", "!web-test")
			if !failed {
				t.Fatal(stuck)
			}
			helm.Must("uninstall", "web", timeout)
			helm.Must(install...)
		}
		ns.AwaitRollout("Deployment", "web", 2)
		ns.Kubectl().Must("wait", "--for=condition=Complete", "job/migrate", timeout)
		ns.Kubectl().Must("get", "pdb", "web")
		expectText(t, helm.Must("test", "web", timeout), "Succeeded")
		helm.Must("uninstall", "web", timeout)
		expectText(t, ns.Kubectl().Must("get", "job", "farewell", "-o", "jsonpath={.status.succeeded}"), "1")
	})
}

func TestPolicyLeavesAJobThatExistsAndACountFromOutside(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := policyNamespace(t)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, chartWithHooks)
		upgrade := func(args ...string) string {
			result := helm.Run(append([]string{"reshape", "upgrade", "web", chart, "--reset-values", "--set=scaledOutside=true,jobs.old=none,jobs.new=none"}, args...)...)
			expectText(t, result.String(), "STATUS: deployed")
			return result.Stderr
		}
		expectClasses := func(want string) {
			t.Helper()
			if got := ns.Kubectl().Must("get", "job", "old", "new", "-o", "jsonpath={range .items[*]}{.metadata.name}={.spec.template.spec.priorityClassName} {end}"); strings.TrimSpace(got) != want {
				t.Fatalf("the Jobs' priority classes are %s, want %s", got, want)
			}
		}
		helm.Must("install", "web", chart, "--set=scaledOutside=true,jobs.old=none")
		ns.Kubectl().Must("wait", "--for=condition=Complete", "job/old", "--timeout", harness.Patience.String())
		ns.Kubectl().Must("scale", "deployment", "web", "--replicas=3")

		expectText(t, upgrade("-f", examplePolicy), "Job/old does not get today's podDefaults", "Deployment/web stays below minReplicas")
		expectText(t, helm.Must("get", "manifest", "web"), "!replicas:")
		expectClasses("old= new=standard")
		ns.AwaitRollout("Deployment", "web", 3)
		helm.Must("reshape", "diff", "web", chart, "--reuse-values", "--exit-code")

		upgrade("-f", examplePolicy, "--set=reshape.podDefaults.spec.enableServiceLinks=false")
		ns.Kubectl().Must("delete", "job", "old")
		upgrade("-f", examplePolicy)
		upgrade()
		expectClasses("old=standard new=standard")

		history := helm.Must("history", "web")
		refused := helm.Run("reshape", "rollback", "web", "1")
		expectText(t, refused.Stderr, "kubectl delete --namespace "+ns.Name+" job/old", "!job/new")
		if helm.Must("history", "web") != history {
			t.Fatal("the refused rollback stored a revision")
		}
		helm.Must("reshape", "rollback", "web", "4")
		ns.Kubectl().Must("delete", "job/old")
		helm.Must("reshape", "rollback", "web", "1")
		ns.AwaitRollout("Deployment", "web", 3)
	})
}

const chartWithPDB = chartWithHooks + `
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
`

func TestPolicyMindsWhatIsInTheCluster(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := policyNamespace(t)
		ns.Kubectl().WithStdin(`{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}, "imagePullSecrets": [{"name": "vendor"}]}`).
			Must("apply", "--server-side", "-f", "-")
		ns.Kubectl().WithStdin(`{"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "outside"},
			"spec": {"maxReplicas": 9, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}}`).Must("create", "-f", "-")
		pool := "reshape.podDefaults.spec.nodeSelector." + strings.ReplaceAll(harness.PoolLabel, ".", `\.`) + "=" + ns.Name
		helm := withPlugin(t, ns.Helm(version))
		chart := harness.Chart(t, strings.Replace(chartWithPDB, "image: web", "image: web, ports: [{containerPort: 80, hostPort: 80}]", 1))
		helm.Must("reshape", "install", "web", chart, "-f", examplePolicy, "--set=reshape.minReplicas=3,"+pool)

		ns.AwaitRollout("Deployment", "web", 2)
		pod := ns.Kubectl().Must("get", "deployment", "web", "-o", "jsonpath={.spec.replicas} {..imagePullSecrets[*].name} {..requests}")
		expectText(t, pod, `2 vendor registry {"memory":"32Mi"}`)
		expectText(t, helm.Must("get", "hooks", "web"), "vendor", "registry")
	})
}
