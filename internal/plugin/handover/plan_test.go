package handover

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

func workloadDoc(kind, name, labels, more string) string {
	return fmt.Sprintf("---\napiVersion: apps/v1\nkind: %s\nmetadata: {name: %s}\nspec:\n  selector: {matchLabels: {%s}}\n  template: {metadata: {labels: {%[3]s}}, spec: {}}\n%s", kind, name, labels, more)
}

func doc(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", apiVersion, kind, name, spec)
}

func serviceDoc(spec string) string { return doc("v1", "Service", "web", spec) }

func budgetDoc(name string) string {
	return doc("policy/v1", "PodDisruptionBudget", name, "maxUnavailable: 1, selector: {matchLabels: {app: web}}")
}

var (
	webDeployment  = workloadDoc("Deployment", "web", "app: web", "  replicas: 3\n")
	webDaemonSet   = workloadDoc("DaemonSet", "web", "app: web", "")
	webStatefulSet = workloadDoc("StatefulSet", "web", "app: web", "  replicas: 3\n")
)

// planOf plans an upgrade in a cluster that holds the deployed manifest.
func planOf(t *testing.T, deployed, final string) *plan {
	t.Helper()
	var workloads, services []runtime.Object
	for _, o := range release.ReadStored([]byte(deployed), "demo").Regular() {
		o.Node.Get("metadata").Set("namespace", "demo")
		workloads = append(workloads, &unstructured.Unstructured{Object: o.Node.Value().(map[string]any)})
		if service, _ := decode[corev1.Service](o.Node); o.Kind() == "Service" {
			services = append(services, service)
		}
	}
	r := &Release{Reader: cluster.Reader{Name: "web", Namespace: "demo", Client: fake.NewClientset(services...), Dynamic: dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), workloads...)}}
	p, err := r.newPlan(t.Context(), history{{&storage.Record{Revision: 1, Status: storage.Deployed, Manifest: deployed}, "demo"}}, options{}, []byte(final), 0)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPairs(t *testing.T) {
	service := serviceDoc("selector: {app: web}")
	for _, test := range []struct{ name, deployed, final, want string }{
		{"the same kind", webDeployment, webDeployment, "[]"},
		{"the same name", webDeployment, webDaemonSet, "[Deployment/web -> DaemonSet/web]"},
		{"both are rendered", webDeployment, webDeployment + webDaemonSet, "[]"},
		{"the same Service", webDeployment + service, workloadDoc("DaemonSet", "edge", "app: web", "") + service, "[Deployment/web -> DaemonSet/edge]"},
		{"a suffix", webDeployment, workloadDoc("DaemonSet", "web-agent", "app: agent", ""), "[Deployment/web -> DaemonSet/web-agent]"},
		{"a suffix, but it was there before", webDeployment + workloadDoc("DaemonSet", "web-agent", "a: b", ""), workloadDoc("DaemonSet", "web-agent", "a: b", ""), "[]"},
		{"nothing in common", webDeployment, workloadDoc("DaemonSet", "logs", "app: logs", ""), "[]"},
		{"another namespace", webDeployment, strings.Replace(webDaemonSet, "{name: web}", "{name: web, namespace: other}", 1), "[]"},
		{"a hook", webDeployment, strings.Replace(webDaemonSet, "{name: web}", "{name: web, annotations: {helm.sh/hook: test}}", 1), "[]"},
		{"Helm would keep it", strings.Replace(webDeployment, "{name: web}", "{name: web, annotations: {helm.sh/resource-policy: keep}}", 1), webDaemonSet, "[]"},
		{"in a List", "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}}, spec: {}}}}\n", webDaemonSet, "[Deployment/web -> DaemonSet/web]"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if p := planOf(t, test.deployed, test.final); fmt.Sprint(p.pairs) != test.want {
				t.Errorf("got %v, want %s", p.pairs, test.want)
			}
		})
	}
}

func TestOverlap(t *testing.T) {
	withMode := func(kind, mode string) string {
		return workloadDoc(kind, "web", "app: web, mode: "+mode, "") + serviceDoc("selector: {app: web, mode: "+mode+"}")
	}
	for _, test := range []struct {
		name, deployed, final string
		// want maps "Kind/name path" to the field's JSON in the overlap.
		want map[string]string
	}{
		{
			"Local waits", webDeployment + serviceDoc("selector: {app: web}, externalTrafficPolicy: Cluster"),
			webDaemonSet + serviceDoc("selector: {app: web}, internalTrafficPolicy: Local, externalTrafficPolicy: Local, healthCheckNodePort: 30000"),
			map[string]string{"Service/web spec": `{"externalTrafficPolicy":"Cluster","internalTrafficPolicy":"Cluster","selector":{"app":"web"}}`},
		},
		{
			"clients keep their addresses", webDeployment + serviceDoc("selector: {app: web}, externalTrafficPolicy: Local"),
			webDaemonSet + serviceDoc("selector: {app: web}, externalTrafficPolicy: Local"),
			map[string]string{"Service/web spec.externalTrafficPolicy": `"Local"`},
		},
		{
			"another workload's Service", webDeployment, webDaemonSet + serviceDoc("selector: {app: other}, internalTrafficPolicy: Local"),
			map[string]string{"Service/web spec.internalTrafficPolicy": `"Local"`},
		},
		{
			"a selector that changes", withMode("Deployment", "old"), withMode("DaemonSet", "new"),
			map[string]string{"Service/web spec.selector": `{"app":"web"}`},
		},
		{
			"a selector whose shared labels match a stranger", withMode("Deployment", "old"), withMode("DaemonSet", "new") + workloadDoc("Deployment", "admin", "app: web", ""),
			map[string]string{"Service/web spec.selector": `{"app":"web","mode":"old"}`},
		},
		{
			"each kind keeps its own budget", webDeployment + budgetDoc("old"), webStatefulSet + budgetDoc("new"),
			map[string]string{
				"PodDisruptionBudget/old spec.selector.matchExpressions": `[{"key":"statefulset.kubernetes.io/pod-name","operator":"DoesNotExist"}]`,
				"PodDisruptionBudget/new spec.selector.matchExpressions": `[{"key":"pod-template-hash","operator":"DoesNotExist"}]`,
			},
		},
		{
			"replicas share a budget", webDeployment + budgetDoc("web"), webStatefulSet + budgetDoc("web"),
			map[string]string{"PodDisruptionBudget/web spec.selector.matchExpressions": "null"},
		},
		{
			"a DaemonSet is under no budget", webDaemonSet, webDeployment + budgetDoc("web"),
			map[string]string{
				"PodDisruptionBudget/web spec.selector.matchExpressions": `[{"key":"pod-template-generation","operator":"DoesNotExist"}]`,
				"DaemonSet/web spec.updateStrategy":                      `{"type":"OnDelete"}`,
			},
		},
		{
			"what the old pods need stays, and no Job runs again",
			webDeployment + doc("v1", "Secret", "old", "") + doc("batch/v1", "Job", "old", "") + doc("keda.sh/v1alpha1", "ScaledObject", "web", "scaleTargetRef: {name: web}"), webDaemonSet,
			map[string]string{"Secret/old kind": `"Secret"`, "Job/old kind": "null", "ScaledObject/web metadata.annotations": `{"autoscaling.keda.sh/paused":"true"}`},
		},
		{
			"an autoscaled successor reaches the old strength", webDeployment,
			webStatefulSet + doc("autoscaling/v2", "HorizontalPodAutoscaler", "web", "scaleTargetRef: {kind: StatefulSet, name: web}, maxReplicas: 9"),
			map[string]string{"HorizontalPodAutoscaler/web spec.minReplicas": "3"},
		},
		{
			"KEDA's successor starts at the old size", webDeployment,
			workloadDoc("StatefulSet", "web", "app: web", "") + doc("keda.sh/v1alpha1", "ScaledObject", "web", "scaleTargetRef: {kind: StatefulSet, name: web}"),
			map[string]string{"ScaledObject/web spec.minReplicaCount": "3", "StatefulSet/web spec.replicas": "3"},
		},
		{
			"an autoscaler's maximum holds", webDeployment,
			workloadDoc("StatefulSet", "web", "app: web", "") + doc("autoscaling/v2", "HorizontalPodAutoscaler", "web", "scaleTargetRef: {kind: StatefulSet, name: web}, maxReplicas: 2"),
			map[string]string{"HorizontalPodAutoscaler/web spec.minReplicas": "2", "StatefulSet/web spec.replicas": "2"},
		},
		{
			"a count that the user changes holds", webDeployment, workloadDoc("StatefulSet", "web", "app: web", "  replicas: 2\n"),
			map[string]string{"StatefulSet/web spec.replicas": "2"},
		},
		{
			"retiring deletes no volume", webStatefulSet + "  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}\n", webDeployment,
			map[string]string{"StatefulSet/web spec.persistentVolumeClaimRetentionPolicy.whenScaled": `"Retain"`},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := planOf(t, test.deployed, test.final)
			objects := map[string]*yamldoc.Node{}
			for _, o := range release.ReadStored(p.overlap, "demo").Regular() {
				objects[o.String()] = o.Node
			}
			for place, want := range test.want {
				name, path, _ := strings.Cut(place, " ")
				if got, _ := objects[name].Get(strings.Split(path, ".")...).MarshalJSON(); string(got) != want {
					t.Errorf("%s is %s, want %s", place, got, want)
				}
			}
			final := p.finalManifest(revision{&storage.Record{Manifest: string(p.overlap)}, "demo"})
			if digest(release.ReadStored([]byte(final), "demo")) != digest(release.ReadStored([]byte(test.final), "demo")) {
				t.Errorf("the handover would end with:\n%s\nwant:\n%s", final, test.final)
			}
		})
	}
}

func TestTwoWritersOfOneClaimAreRefused(t *testing.T) {
	claim := func(document string) string {
		return strings.Replace(document, "spec: {}}", "spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}", 1)
	}
	for strategy, refused := range map[string]bool{"Recreate": true, "RollingUpdate": false} {
		p := planOf(t, claim(webDeployment)+"  strategy: {type: "+strategy+"}\n", claim(webStatefulSet))
		if harm := againstRecreate(p.final, p.pairs[0]); strings.Contains(harm, "both write to") != refused {
			t.Errorf("%s: got %q", strategy, harm)
		}
	}

	// A rollback past a failed revision has its origin for its target too.
	p := planOf(t, claim(webDeployment)+"  strategy: {type: Recreate}\n", claim(webStatefulSet))
	p.mark.Target = p.mark.Origin
	if err := new(Release).refuse(t.Context(), p, false); err == nil {
		t.Error("a rollback past a failed revision is not refused")
	}
	p.history = append(p.history, revision{&storage.Record{Revision: p.mark.Lock, Manifest: lockManifest(p.mark, nil)}, "demo"})
	if err := new(Release).refuse(t.Context(), p, false); err != nil {
		t.Errorf("the way back from an unfinished handover is refused: %v", err)
	}
}

func TestHooksRunAgainOnlyIfSomeMayNotHave(t *testing.T) {
	for _, test := range []struct {
		name    string
		status  storage.Status
		applied bool
		hook    string
		final   string
		skipped bool
	}{
		{"Helm finished", storage.Deployed, true, "post-upgrade", webDaemonSet, true},
		{"other manifests", storage.Deployed, true, "post-upgrade", webDaemonSet + "  minReadySeconds: 1\n", false},
		{"killed in a hook", storage.Failed, false, "pre-upgrade", webDaemonSet, false},
		{"killed after the last hook", storage.Failed, true, "pre-upgrade", webDaemonSet, true},
		{"killed before the last hook", storage.Failed, true, "post-upgrade", webDaemonSet, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			first := planOf(t, webDeployment, webDaemonSet)
			again := planOf(t, map[bool]string{true: string(first.overlap), false: webDeployment}[test.applied], test.final)
			attempt := &storage.Record{Revision: 2, Status: test.status, Manifest: string(first.overlap), Hooks: []string{"helm.sh/hook: " + test.hook}}
			again.history = append(first.history, revision{attempt, "demo"})
			if skipped := again.helmArgs(options{args: helmcli.Args{Command: "upgrade"}}).Bool("no-hooks"); skipped != test.skipped {
				t.Errorf("--no-hooks is %t", skipped)
			}
		})
	}
}

func TestStandInKeepsEveryValue(t *testing.T) {
	const manifests = "# A comment alone.\n---\nkind: ConfigMap\ndata:\n  folded: >\n    a\n      b\n\n  control: \"\\x7f\\u0085é😀\"\n  last: |+\n    c\n\n"
	respelled, err := asJSON([]byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	var got, want any
	_, document, _ := strings.Cut(manifests, separator)
	if err := errors.Join(yaml.Unmarshal(respelled[bytes.LastIndex(respelled, []byte(separator)):], &got), yaml.Unmarshal([]byte(document), &want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestDeadlineSlidesOnlyWithoutATimeout(t *testing.T) {
	for timeout, slides := range map[string]bool{"": true, "5m": false} {
		args := helmcli.Args{Command: "upgrade"}.With("wait", "true")
		if timeout != "" {
			args = args.With("timeout", timeout)
		}
		o, start := readOptions(args), time.Now()
		o.deadline.start(start)
		o.deadline.progressed(start.Add(4 * time.Minute))
		if o.deadline.passed(start.Add(8*time.Minute)) == slides || !o.deadline.passed(start.Add(9*time.Minute)) {
			t.Errorf("with the timeout %q, the deadline is %+v", timeout, o.deadline)
		}
		// Helm's own wait must not end a handover that progresses.
		if helms, _ := time.ParseDuration(planOf(t, webDeployment, webDaemonSet).helmArgs(o).Value("timeout")); (helms > time.Hour) != slides {
			t.Errorf("with the timeout %q, Helm's is %s", timeout, helms)
		}
	}
}

func TestAtomicWaitsWhateverWaitSays(t *testing.T) {
	for _, wait := range []string{"false", "hookOnly"} {
		args := helmcli.Args{Command: "upgrade"}.With("atomic", "true").With("wait", wait)
		if got := planOf(t, webDeployment, webDaemonSet).helmArgs(readOptions(args)); !got.Bool("wait") || got.Bool("atomic") {
			t.Errorf("beside --wait=%s, Helm gets %v", wait, got.Flags)
		}
	}
}

func TestTwoCopiesOfASinglePodAreRefused(t *testing.T) {
	for replicas, refused := range map[int]bool{1: true, 2: false} {
		p := planOf(t, webDeployment+"  strategy: {type: Recreate}\n", webStatefulSet)
		pair := p.pairs[0]
		pair.live.Spec.Replicas = replicas
		pair.New.Spec().Set("replicas", replicas)
		if harm := againstRecreate(p.final, pair); (harm != "") != refused {
			t.Errorf("%d replicas: got %q", replicas, harm)
		}
	}
}
