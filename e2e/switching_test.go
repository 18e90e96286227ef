//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

var switchingChart = filepath.Join(harness.Root(), "e2e", "testdata", "switching")

// switching is a release of testdata/switching, with its Service watched throughout.
type switching struct {
	*harness.Namespace
	t       testing.TB
	helm    harness.Helm
	chart   string
	base    []string
	traffic *harness.Traffic
}

// installSwitching installs the chart with settings, which every later upgrade repeats, and waits for its pods.
func installSwitching(t testing.TB, version harness.HelmVersion, nodes, pods int, settings ...string) *switching {
	t.Helper()
	s := newSwitching(t, version, nodes, settings...)
	s.helm.Must(s.upgrade("--install")...)
	s.traffic = s.WatchTraffic("web", pods)
	s.awaitAvailable(pods)
	return s
}

func newSwitching(t testing.TB, version harness.HelmVersion, nodes int, settings ...string) *switching {
	t.Helper()
	ns := harness.SharedCluster(t).Namespace(t, nodes)
	return &switching{Namespace: ns, t: t, helm: withPlugin(t, ns.Helm(version)), chart: switchingChart, base: settings}
}

// awaitAvailable waits until the controllers of Deployments and DaemonSets count at least that many pods.
func (s *switching) awaitAvailable(pods int) {
	s.t.Helper()
	harness.Await(s.t, fmt.Sprint(pods, " available pods"), func() error {
		deployments, err := s.Client.AppsV1().Deployments(s.Name).List(s.t.Context(), metav1.ListOptions{})
		s.must(err)
		daemonSets, err := s.Client.AppsV1().DaemonSets(s.Name).List(s.t.Context(), metav1.ListOptions{})
		s.must(err)
		var available int32
		for _, deployment := range deployments.Items {
			available += deployment.Status.AvailableReplicas
		}
		for _, daemonSet := range daemonSets.Items {
			available += daemonSet.Status.NumberAvailable
		}
		if int(available) < pods {
			return fmt.Errorf("there are %d", available)
		}
		return nil
	})
}

// upgrade returns the arguments of `helm reshape upgrade`. A word that is no flag is a --set.
func (s *switching) upgrade(words ...string) []string {
	args := []string{"reshape", "upgrade", "web", s.chart}
	for _, word := range slices.Concat(s.base, words) {
		if !strings.HasPrefix(word, "-") {
			word = "--set=" + word
		}
		args = append(args, word)
	}
	return args
}

// expect waits until the release is one workload of a kind with that many pods. Since the last call, its
// Service must have had at least floor ready endpoints, and one on every node whenever it was Local.
func (s *switching) expect(kind string, pods, floor int) []harness.Moment {
	s.t.Helper()
	s.expectOnly(kind)
	moments := s.traffic.Until(pods)
	for _, moment := range moments {
		if moment.Ready < floor || s.strandsANode(moment) {
			s.t.Fatalf("want at least %d ready endpoints, and one a node while Local, but {ready nodes local} went %v", floor, moments)
		}
	}
	return moments
}

func (s *switching) strandsANode(moment harness.Moment) bool {
	return moment.Local && moment.Nodes < len(s.Nodes)
}

// objects returns the release's live objects as JSON by Kind/name, less what controllers write.
func (s *switching) objects() map[string]string {
	s.t.Helper()
	objects := map[string]string{}
	for _, resource := range []string{
		"apis/apps/v1/deployments", "apis/apps/v1/daemonsets", "apis/apps/v1/statefulsets", "api/v1/services", "api/v1/configmaps",
		"apis/autoscaling/v2/horizontalpodautoscalers", "apis/policy/v1/poddisruptionbudgets", "apis/coordination.k8s.io/v1/leases",
	} {
		var list struct {
			Kind  string
			Items []struct {
				Metadata struct {
					Name        string
					Annotations map[string]string
				}
				Spec, Data json.RawMessage
			}
		}
		body, err := s.Client.Discovery().RESTClient().Get().AbsPath(path.Dir(resource), "namespaces", s.Name, path.Base(resource)).DoRaw(s.t.Context())
		s.must(errors.Join(err, json.Unmarshal(body, &list)))
		for _, item := range list.Items {
			delete(item.Metadata.Annotations, "deployment.kubernetes.io/revision")
			text, err := json.Marshal(item)
			s.must(err)
			objects[strings.TrimSuffix(list.Kind, "List")+"/"+item.Metadata.Name] = string(text)
		}
	}
	delete(objects, "ConfigMap/kube-root-ca.crt")
	return objects
}

func (s *switching) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

var workloadKinds = []string{"DaemonSet", "Deployment", "StatefulSet"}

// liveKinds returns the kinds of workload in the cluster.
func (s *switching) liveKinds() []string {
	s.t.Helper()
	names := strings.Join(slices.Collect(maps.Keys(s.objects())), " ")
	return slices.DeleteFunc(slices.Clone(workloadKinds), func(kind string) bool { return !strings.Contains(names, kind+"/") })
}

// kindsIn returns the kinds of workload in a revision.
func kindsIn(revision *storage.Record) []string {
	return slices.DeleteFunc(slices.Clone(workloadKinds), func(kind string) bool { return !strings.Contains(revision.Manifest, "\nkind: "+kind+"\n") })
}

// expectOnly checks that no other kind is left in the cluster or in the last revision, nor a trace of a handover.
func (s *switching) expectOnly(kind string) {
	s.t.Helper()
	history := s.history()
	last := history[len(history)-1]
	if live, stored := s.liveKinds(), kindsIn(last); !slices.Equal(live, []string{kind}) || !slices.Equal(stored, live) {
		s.t.Fatalf("the cluster has %v and revision %d has %v, want only %s", live, last.Revision, stored, kind)
	}
	expectText(s.t, fmt.Sprint(s.objects(), last.Manifest), "!helm-reshape/handover", "!helm-reshape.invalid", "!paused-by", "!OnDelete", "!DoesNotExist", "!Lease/")
}

// expectSettled checks that the last revision is the one that is deployed, and that none is part of a handover.
func (s *switching) expectSettled() {
	s.t.Helper()
	history := s.history()
	for i, revision := range history {
		if len(kindsIn(revision)) != 1 || revision.Status.Pending() || (revision.Status == storage.Deployed) != (i == len(history)-1) {
			s.t.Fatalf("revision %d holds %v, in the history %s", revision.Revision, kindsIn(revision), s.statuses())
		}
		expectText(s.t, fmt.Sprint(revision.Manifest, revision.Config), "!helm-reshape/handover")
	}
}

func (s *switching) history() []*storage.Record {
	s.t.Helper()
	store, err := storage.NewStore(s.Client.CoreV1(), s.Name, "")
	s.must(err)
	history, err := store.History(s.t.Context(), "web")
	s.must(err)
	return history
}

// statuses returns the status of each revision.
func (s *switching) statuses() string {
	s.t.Helper()
	var statuses []string
	for _, revision := range s.history() {
		statuses = append(statuses, string(revision.Status))
	}
	return strings.Join(statuses, " ")
}

// scale does what `kubectl scale` does, or an autoscaler, and waits for the pods.
func (s *switching) scale(replicas int) {
	s.t.Helper()
	_, err := s.Client.AppsV1().Deployments(s.Name).Patch(s.t.Context(), "web", types.MergePatchType,
		fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas), metav1.PatchOptions{FieldManager: "kubectl"}, "scale")
	s.must(err)
	s.traffic.Until(replicas)
	s.awaitAvailable(replicas)
}

func (s *switching) expectStatuses(want string) {
	s.t.Helper()
	if got := s.statuses(); got != want {
		s.t.Fatalf("the history is %q, want %q", got, want)
	}
}

func (s *switching) awaitStatuses(want string) {
	s.t.Helper()
	harness.Await(s.t, "the history "+want, func() error {
		if got := s.statuses(); got != want {
			return fmt.Errorf("it is %q", got)
		}
		return nil
	})
}

// expectHooks checks which of the chart's hooks a recording of ConfigMaps has seen run.
func (s *switching) expectHooks(configMaps *harness.Recording, want ...string) {
	s.t.Helper()
	// Once the recording has this one, it has all that came before.
	last := strings.TrimPrefix(strings.TrimSpace(s.Kubectl().WithStdin(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "last-", "labels": {"role": "hook"}}}`).
		Must("create", "-f-", "-o=name")), "configmap/")
	var ran []string
	harness.Await(s.t, "the recording to catch up", func() error {
		ran = nil
		for _, event := range configMaps.Events() {
			object := event.Object.(*corev1.ConfigMap)
			if object.Name == last {
				return nil
			}
			if event.Type == watch.Added && object.Annotations["helm.sh/hook"] != "" {
				ran = append(ran, object.Name)
			}
		}
		return fmt.Errorf("it lacks %s", last)
	})
	if !slices.Equal(ran, want) {
		s.t.Fatalf("the hooks that ran are %v, want %v", ran, want)
	}
}

// uninstall checks that `helm uninstall` leaves nothing.
func (s *switching) uninstall() {
	s.t.Helper()
	s.helm.Must("uninstall", "web")
	harness.Await(s.t, "an empty namespace", func() error {
		left := slices.DeleteFunc(slices.Collect(maps.Keys(s.objects())), func(name string) bool { return strings.HasPrefix(name, "ConfigMap/last-") })
		if pods, history := s.Pods("role!=hook"), s.history(); len(left)+len(pods)+len(history) > 0 {
			return fmt.Errorf("left behind: %v, %d pods and %d revisions", left, len(pods), len(history))
		}
		return nil
	})
}

// awaitOutput waits until a running command has printed a text.
func awaitOutput(t testing.TB, process *harness.Process, text string) {
	t.Helper()
	harness.Await(t, fmt.Sprintf("the output %q", text), func() error {
		exited := process.Exited()
		if strings.Contains(process.Output(), text) {
			return nil
		}
		if exited {
			t.Fatalf("want %q, got %s", text, process.Wait())
		}
		return fmt.Errorf("so far:\n%s", process.Output())
	})
}

func fewestReady(moments []harness.Moment) int {
	return slices.MinFunc(moments, func(a, b harness.Moment) int { return a.Ready - b.Ready }).Ready
}
