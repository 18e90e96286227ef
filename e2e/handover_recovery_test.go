//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// killAfter runs a command, and kills it after the write that completes these, which are prefixes, in this order.
func (s *switching) killAfter(wanted []string, args ...string) {
	s.t.Helper()
	result, writes := s.Proxy().Run(s.helm.Command, func(writes []string) bool {
		if strings.HasPrefix(writes[len(writes)-1], wanted[0]) {
			wanted = wanted[1:]
		}
		return len(wanted) == 0
	}, args...)
	if result.ExitCode >= 0 {
		s.t.Fatalf("want a kill, got the writes %q and %s", writes, result)
	}
}

var firstRetirement = []string{"PATCH pods", "PATCH deployments"}

func TestPlainHelmAfterAKillRestoresAnAutoscaledWorkload(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2", "autoscaled=true", "hostPort=true")
		s.killAfter(slices.Repeat(firstRetirement, 2), s.upgrade("kind=DaemonSet")...)
		s.AwaitRollout("Deployment", "web", 0)
		s.helm.MustFail("another operation", s.upgrade()[1:]...)
		s.helm.Must("rollback", "web")
		s.expect("Deployment", 2, 0)

		// The revision before is now the handover itself.
		s.helm.MustFail("unfinished handover", "rollback", "web")
		expectText(t, fmt.Sprint(s.objects()), "!DaemonSet/", "!paused-by")
		s.helm.Must(s.upgrade()...)
		s.expect("Deployment", 2, 2)
		s.expectSettled()
	})
}

func TestPlainRollbackToTheDeployedOverlapIsRefused(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2", "autoscaled=true", "hostPort=true")
		s.killAfter(slices.Repeat(firstRetirement, 2), s.upgrade("kind=DaemonSet")...)
		s.helm.MustFail("roll back to revision 1", "rollback", "web", "2")
		// That has left a failed revision above the lock.
		s.helm.Must(s.upgrade()[1:]...)
		s.expect("Deployment", 2, 0)
	})
}

// Plain Helm can restore both workloads only from the revision of a Helm that was killed.
func TestRollbackSettlesAnOverlapThatPlainHelmRestored(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm3, 2, 2, "replicas=2", "autoscaled=true")
	s.killAfter([]string{"POST daemonsets"}, s.upgrade("kind=DaemonSet")...)
	s.helm.Must("rollback", "web", "2")
	s.helm.Must("reshape", "rollback", "web")
	s.expect("Deployment", 2, 1)
	s.expectSettled()
}

func TestRollbackAfterAFailedSwitchRemovesWhatThatAdded(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2")
		s.helm.MustFail("UPGRADE FAILED", s.upgrade("kind=DaemonSet", "config.added=set", "endlessHook=post-upgrade", "--no-handover", "--timeout=1s")...)
		s.helm.MustFail("unknown flag: --set", "reshape", "rollback", "web", "--set=a=b")
		s.helm.Must("reshape", "rollback", "web")
		s.expect("Deployment", 2, 0)
		s.expectStatuses("superseded failed deployed")
		expectText(t, s.objects()["ConfigMap/web"], "!added")
	})
}

const scaledObjectCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: scaledobjects.keda.sh},
 spec: {group: keda.sh, scope: Namespaced, names: {kind: ScaledObject, plural: scaledobjects},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestHandoverKeepsCapacity(t *testing.T) {
	for name, test := range map[string]struct {
		installed, floor int
		force            bool
		settings         []string
	}{
		"HPA, forced":            {2, 4, true, []string{"autoscaled=true"}},
		"HPA, forced, host port": {2, 3, true, []string{"autoscaled=true", "hostPort=true"}},
		"KEDA":                   {1, 4, false, []string{"keda=true"}},
		"kubectl scale":          {2, 4, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
				if name == "KEDA" {
					kubectl := harness.SharedCluster(t).Namespace(t, 0).Kubectl()
					kubectl.WithStdin(scaledObjectCRD).Must("apply", "--server-side", "-f-")
					kubectl.Must("wait", "--for=condition=Established", "crd/scaledobjects.keda.sh", "--timeout", harness.Patience.String())
				}
				s := installSwitching(t, version, 4, test.installed, append(test.settings, "replicas=2")...)
				s.scale(4)
				args := s.upgrade("reshape.kind=StatefulSet")
				if test.force {
					args = append(args, map[harness.HelmVersion][]string{harness.Helm3: {"--force"}, harness.Helm4: {"--force-replace", "--server-side=false"}}[version]...)
				}
				s.helm.Must(args...)
				s.expect("StatefulSet", 4, test.floor)
				if test.settings != nil { // The count is the autoscaler's again.
					s.helm.Must(s.upgrade("reshape.kind=StatefulSet")...)
					expectText(t, s.objects()["StatefulSet/web"], `"replicas":4`)
				}
			})
		})
	}
}

func TestHandoverGoesBackToAScaledWorkload(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm4, 2, 2, "replicas=2")
	s.scale(3)
	s.helm.MustFail("back at revision 1", s.upgrade("kind=DaemonSet", "neverReady=true", "--timeout=1s")...)
	s.expect("Deployment", 3, 3)
}

func TestRollbackThatFailsLeavesHistoryAsItWas(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 0, "replicas=2", "neverReady=true")
		s.helm.Must(s.upgrade("kind=DaemonSet", "neverReady=false")...)
		s.traffic.Until(2)
		before := s.history()
		s.helm.MustFail("back at revision 2", "reshape", "rollback", "web", "1", "--timeout=1s")
		s.expect("DaemonSet", 2, 2)
		s.expectSettled()
		s.expectStatuses("superseded superseded failed deployed")
		if after := s.history(); after[0].Manifest != before[0].Manifest || after[1].Manifest != before[1].Manifest {
			t.Fatal("an earlier revision has changed")
		}
	})
}

func TestKilledRollbackLeavesItsTargetAlone(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2")
		s.helm.Must(s.upgrade("kind=DaemonSet")...)
		s.killAfter([]string{"PUT secrets"}, "reshape", "rollback", "web")
		s.helm.Must(s.upgrade("kind=DaemonSet")...)
		s.expectSettled()
		s.helm.Must("rollback", "web", "1")
		s.expect("Deployment", 2, 0)
	})
}

func TestRollbackAfterAKillOnTheWayBack(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm3, 2, 2, "replicas=2", "autoscaled=true", "hostPort=true")
	s.killAfter(append(firstRetirement, "POST secrets"), s.upgrade("kind=DaemonSet", "neverReady=true", "--timeout=15s")...)
	s.helm.Must("reshape", "rollback", "web")
	s.expect("Deployment", 2, 1)
	s.expectSettled()
}

func TestLoserOfARaceUndoesNothing(t *testing.T) {
	for name, winner := range map[string][]string{"to a handover": {"kind=DaemonSet"}, "to an ordinary upgrade": {"kind=Deployment"}} {
		t.Run(name, func(t *testing.T) {
			harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
				s := installSwitching(t, version, 2, 2, "replicas=2")
				var won harness.Result
				proxy, overtake := s.Proxy(), sync.OnceFunc(func() { won = s.helm.Run(s.upgrade(append(winner, "config.by=winner")...)...) })
				proxy.Before = func(string) { overtake() }
				lost, _ := proxy.Run(s.helm.Command, func([]string) bool { return false }, s.upgrade("kind=DaemonSet", "config.by=loser")...)
				if won.ExitCode != 0 || lost.ExitCode != 1 {
					t.Fatalf("the winner: %s\nthe loser: %s", won, lost)
				}
				s.expect(strings.TrimPrefix(winner[0], "kind="), 2, 2)
				s.expectStatuses("superseded deployed")
				expectText(t, s.objects()["ConfigMap/web"], "winner")
			})
		})
	}
}

func TestHandoverOfALargeRelease(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 1, 1, "replicas=1", "padding=400000")
		s.helm.MustFail("back at revision 1", s.upgrade("kind=DaemonSet", "neverReady=true", "--timeout=1s")...)
		s.expect("Deployment", 1, 1)

		// Now both kinds' ConfigMaps would have to be stored at once.
		result, writes := s.Proxy().Run(s.helm.Command, func([]string) bool { return false }, s.upgrade("kind=DaemonSet", "renamed=true")...)
		if expectText(t, result.String(), "exit status 1", "too large", "--no-handover"); len(writes) > 0 {
			t.Fatalf("it was refused after %q", writes)
		}
	})
}

func TestHandoverOutlastsALimitOnHistory(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 1, 1, "replicas=1", "--labels=team=shop")
		s.helm.Command = s.helm.WithEnv("HELM_MAX_HISTORY=2")
		applied := []string{"POST secrets", "PUT secrets", "PUT secrets"}
		s.killAfter(applied, s.upgrade("kind=DaemonSet", "neverReady=true")...)
		s.helm.MustFail("back at revision 1", s.upgrade("kind=DaemonSet", "neverReady=true", "--timeout=1s")...)
		s.expect("Deployment", 1, 1)
		s.expectStatuses("failed deployed")

		s.base = []string{"replicas=1"}
		s.helm.Must(s.upgrade("kind=DaemonSet")...)
		s.killAfter(applied, "reshape", "rollback", "web")
		s.helm.Must("reshape", "rollback", "web")
		s.expect("Deployment", 1, 1)
		s.expectStatuses("superseded deployed")
		for _, revision := range s.history() {
			if revision.Labels["team"] != "shop" {
				t.Errorf("revision %d has the labels %v", revision.Revision, revision.Labels)
			}
		}
	})
}

func TestHandoverSparesThePodOfANodeThatIsClosedMeanwhile(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm4, 4, 4, "kind=DaemonSet", "hostPort=true")
	// Pods retire in the order of their nodes' names.
	proxy, applies := s.Proxy(), 0
	proxy.Before = func(write string) {
		if write == "PATCH daemonsets/web" {
			if applies++; applies == 2 {
				s.Kubectl().Must("cordon", s.Nodes[1])
			}
		}
	}
	result, _ := proxy.Run(s.helm.Command, func([]string) bool { return false }, s.upgrade("kind=Deployment", "replicas=3")...)
	expectText(t, result.String(), "exit status 0", "room on "+s.Nodes[3], "!room on "+s.Nodes[1])
	s.expect("Deployment", 3, 2)
}

func TestHandoverNeedsToListWhatItWatches(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm3, 1, 1, "replicas=1")
	s.Kubectl().WithStdin(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: deployer}, rules: [
		{apiGroups: ["", apps, policy], resources: ["*"], verbs: ["*"]}, {apiGroups: [discovery.k8s.io], resources: ["*"], verbs: [watch]}]}`).Must("create", "-f-")
	s.Kubectl().Must("create", "rolebinding", "deployer", "--role=deployer", "--user=deployer")
	s.helm.MustFail(`cannot list resource "endpointslices"`, s.upgrade("kind=DaemonSet", "--kube-as-user=deployer")...)
	s.expectStatuses("deployed")
}

func TestHandoverRetiresAsManyAsMaxUnavailableAllows(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm4, 6, 6, "replicas=6", "hostPort=true", "maxUnavailable=50%")
	for _, kind := range []string{"DaemonSet", "Deployment"} {
		s.helm.Must(s.upgrade("kind=" + kind)...)
		if moments := s.expect(kind, 6, 3); fewestReady(moments) > 4 {
			t.Errorf("to %s, pods went one at a time: %v", kind, moments)
		}
	}
}

func TestKillLeavesNoTemporaryFolder(t *testing.T) {
	t.Parallel()
	s, temporary := installSwitching(t, harness.Helm4, 1, 1, "replicas=1"), t.TempDir()
	proxy, made := s.Proxy(), 0
	proxy.Before = func(string) {
		entries, _ := os.ReadDir(temporary)
		made = len(entries)
	}
	proxy.Run(s.helm.WithEnv("TMPDIR="+temporary), func([]string) bool { return true }, s.upgrade("kind=DaemonSet")...)
	harness.Await(t, "the folders to go", func() error {
		left, err := os.ReadDir(temporary)
		if s.must(err); len(left) > 0 || made == 0 {
			return fmt.Errorf("of %d, %v are left", made, left)
		}
		return nil
	})
}
