//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

var (
	crashes   = flag.Int("crashes", 12, "how many cases of the crash matrix to run; 0 is all")
	crashSeed = flag.Uint64("crash-seed", 1, "which cases those are")
)

// crashCommands holds about as many writes as each command under test makes, for drawing a sample.
var crashCommands = map[string]int{"upgrade": 20, "failure": 32, "rollback": 20}

var recoveries = []string{"repeat", "reshape-rollback", "helm-rollback", "helm-upgrade", "helm-uninstall"}

// crashSetting is a release and its flags.
type crashSetting struct {
	version                                  harness.HelmVersion
	hostPort, autoscaled, wait, shortHistory bool
}

// Every two values of different columns meet in some row.
var crashSettings = []crashSetting{
	{harness.Helm3, true, true, false, true},
	{harness.Helm4, true, true, true, false},
	{harness.Helm3, false, true, true, false},
	{harness.Helm4, true, false, true, true},
	{harness.Helm4, false, false, false, true},
	{harness.Helm3, true, false, false, false},
}

// crash is one case: a command is killed just after a write, and someone recovers.
type crash struct {
	crashSetting
	command  string
	write    int
	recovery string
}

// TestCrashMatrix kills each command at each of its writes under each setting. The recoveries take turns, so
// that each meets every write and every setting. By default it runs a sample; for all of it:
//
//	e2e/run -run CrashMatrix -crashes 0 -timeout 2h
func TestCrashMatrix(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, command string, setting, write int) {
		c := crash{crashSettings[setting], command, write, recoveries[(write+setting)%len(recoveries)]}
		t.Run(fmt.Sprintf("%s setting %d write %d %s", command, setting, write, c.recovery), func(t *testing.T) {
			t.Parallel()
			c.run(t)
		})
	}
	commands, random := slices.Sorted(maps.Keys(crashCommands)), rand.New(rand.NewPCG(*crashSeed, 0))
	for i := range *crashes {
		command := commands[i%len(commands)]
		start(t, command, random.IntN(len(crashSettings)), 1+random.IntN(crashCommands[command]))
	}
	if *crashes > 0 {
		return
	}
	for _, command := range commands {
		for setting := range crashSettings {
			t.Run(fmt.Sprint(command, setting), func(t *testing.T) {
				t.Parallel()
				writes := 0
				t.Run("no kill", func(t *testing.T) { writes = crash{crashSetting: crashSettings[setting], command: command}.run(t) })
				for write := range writes {
					start(t, command, setting, write+1)
				}
			})
		}
	}
}

// crashRun is a case under way. The release starts as a Deployment of 3 pods on 3 nodes.
type crashRun struct {
	crash
	*switching
	args     []string
	from, to string
	// size is the number of pods that each kind ends with.
	size   map[string]int
	before []*storage.Record
}

func (c crash) prepare(t *testing.T) *crashRun {
	r := &crashRun{crash: c, from: "Deployment", to: "DaemonSet", size: map[string]int{"Deployment": 3, "DaemonSet": 3}}
	settings := []string{fmt.Sprint("hostPort=", c.hostPort), "local=true", "budget=true", "--disable-openapi-validation"}
	pods := 3
	if c.autoscaled {
		settings, pods = append(settings, "autoscaled=true", "replicas=2"), 2
	}
	r.switching = installSwitching(t, c.version, 3, pods, append(settings, "config.Deployment=set")...)
	if r.base = settings; c.autoscaled {
		r.scale(3)
	}
	if c.shortHistory {
		r.helm.Command = r.helm.WithEnv("HELM_MAX_HISTORY=2")
	}
	r.args = r.upgradeTo("DaemonSet")
	switch c.command {
	case "failure":
		r.args, r.to = append(r.args, "--set=neverReady=true", "--timeout=5s"), "Deployment"
	case "rollback":
		r.helm.Must(append(r.args, "--no-handover")...)
		harness.Await(t, "the Deployment's pods to go", func() error {
			if pods := r.Pods("pod-template-hash"); len(pods) > 0 {
				return fmt.Errorf("%s is left", pods[0].Name)
			}
			return nil
		})
		r.traffic.Until(3)
		r.args, r.from, r.to = []string{"reshape", "rollback", "web", "1"}, "DaemonSet", "Deployment"
		if c.autoscaled {
			r.size["Deployment"] = 2
		}
	}
	r.awaitAvailable(3)
	if c.wait {
		r.args = append(r.args, "--wait")
	}
	_, err := r.Client.CoreV1().Services(r.Name).Patch(t.Context(), "web", types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"someone":"else"}}}`), metav1.PatchOptions{})
	r.must(err)
	r.before = r.history()
	return r
}

// upgradeTo gives each kind a key of its own in the ConfigMap, which shows whether Helm had the right baseline.
func (r *crashRun) upgradeTo(kind string) []string {
	return r.upgrade("kind="+kind, "config."+kind+"=set")
}

// run returns the number of writes that the command made.
func (c crash) run(t *testing.T) int {
	r := c.prepare(t)
	helm := r.helm
	result, writes := r.Proxy().Run(helm.Command, func(writes []string) bool { return len(writes) == c.write }, r.args...)
	t.Logf("%d writes: %s\n%s", len(writes), strings.Join(writes, ", "), result)
	r.expectEarlierRevisions()
	if result.ExitCode >= 0 && (result.ExitCode == 0) == (c.command == "failure") {
		t.Fatal("that is the wrong exit status")
	}
	if result.ExitCode >= 0 || !slices.ContainsFunc(r.history(), func(revision *storage.Record) bool { return len(kindsIn(revision)) > 1 }) {
		r.expectEnd(r.to) // It had finished.
		return len(writes)
	}

	switch c.recovery {
	case "repeat":
		if result := helm.Run(r.args...); (result.ExitCode == 0) == (c.command == "failure") {
			t.Fatalf("repeating the command: %s", result)
		}
		r.expectEnd(r.to)
	case "reshape-rollback":
		helm.Must("reshape", "rollback", "web")
		r.expectEnd("Deployment")
	case "helm-rollback":
		r.stepIn([]string{"rollback", "web"}, []string{"rollback", "web"})
	case "helm-upgrade":
		r.stepIn(r.upgradeTo(r.from)[1:])
	case "helm-uninstall":
		r.expectFloor(r.traffic.SoFar())
		r.uninstall()
	}
	return len(writes)
}

// stepIn runs plain Helm commands. Each is refused and changes nothing, or ends with one whole workload.
func (r *crashRun) stepIn(commands ...[]string) {
	r.t.Helper()
	r.expectFloor(r.traffic.SoFar())
	helm, succeeded := r.helm, false
	for _, command := range commands {
		before := r.snapshot()
		result := helm.Run(command...)
		r.t.Logf("helm %s: %s", command[0], result)
		if result.ExitCode == 0 {
			succeeded = true
			r.expectWhole()
		} else if after := r.snapshot(); after != before {
			r.t.Fatalf("the refused command changed\n%v\nto\n%v", before, after)
		}
		r.expectEarlierRevisions()
	}
	if !succeeded {
		helm.Must("reshape", "rollback", "web")
		r.expectEnd("Deployment")
		return
	}
	kinds := r.liveKinds()
	if len(kinds) != 1 {
		r.t.Fatalf("the cluster has %v", kinds)
	}
	helm.Must(r.upgradeTo(kinds[0])...)
	r.expectOnly(kinds[0])
	r.expectSettled()
}

// snapshot returns the live objects, less the count that an autoscaler may change at any time.
func (r *crashRun) snapshot() string {
	objects := fmt.Sprint(r.objects())
	if r.autoscaled {
		return regexp.MustCompile(`"replicas":\d+`).ReplaceAllString(objects, "")
	}
	return objects
}

// expectWhole waits for one workload with all the pods that its manifest asks for.
func (r *crashRun) expectWhole() {
	r.t.Helper()
	r.expectOnly(r.from)
	if r.autoscaled && r.from == "Deployment" {
		r.awaitAvailable(2)
	} else {
		r.traffic.Until(3)
	}
}

// expectEnd checks a release that only the plugin has touched.
func (r *crashRun) expectEnd(kind string) {
	r.t.Helper()
	r.expectOnly(kind)
	r.expectSettled()
	r.expectEarlierRevisions()
	r.expectFloor(r.traffic.Until(r.size[kind]))
	objects := r.objects()
	expectText(r.t, objects["Service/web"], `"someone":"else"`)
	expectText(r.t, objects["ConfigMap/web"], `"Data":{"`+kind+`":"set"}`)
}

func (r *crashRun) expectFloor(moments []harness.Moment) {
	r.t.Helper()
	floor := r.size["Deployment"]
	if r.hostPort {
		floor--
	}
	if fewestReady(moments) < floor || slices.ContainsFunc(moments, r.strandsANode) {
		r.t.Fatalf("want at least %d ready endpoints, and one a node while Local, but {ready nodes local} went %v", floor, moments)
	}
}

// expectEarlierRevisions checks that they read as they did. Only a short history may have lost one.
func (r *crashRun) expectEarlierRevisions() {
	r.t.Helper()
	history := r.history()
	for _, was := range r.before {
		i := slices.IndexFunc(history, func(revision *storage.Record) bool { return revision.Revision == was.Revision })
		if i < 0 && !r.shortHistory || i >= 0 && (history[i].Manifest != was.Manifest || !reflect.DeepEqual(history[i].Config, was.Config)) {
			r.t.Fatalf("revision %d is lost or has changed", was.Revision)
		}
	}
}
