//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// This is the gap that the other tests would see, if there were no handover.
func TestSwitchingWithoutAHandoverDropsTraffic(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "hostPort=true", "local=true")
		s.helm.Must(s.upgrade("kind=DaemonSet", "--no-handover", "--wait")...)
		s.AwaitRollout("DaemonSet", "web", 3)
		moments := s.traffic.Until(3)
		t.Logf("{ready nodes local} went %v", moments)
		if fewestReady(moments) > 1 || !slices.ContainsFunc(moments, s.strandsANode) {
			t.Fatal("want fewer endpoints than a handover keeps, and a node that Local cuts off")
		}
	})
}

func TestHandoverWithRoomLosesNoEndpoint(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 4, 3, "hooks=true", "budget=true", "reshape.service.internalTrafficPolicy=ByKind")
		hooks := s.Record(s.Core("configmaps"))
		original := s.helm.Must("get", "manifest", "web")

		plan := s.helm.Run(s.upgrade("reshape.kind=DaemonSet", "--dry-run")...)
		expectText(t, plan.String(), "exit status 0", "start DaemonSet/web beside Deployment/web", "update Service/web", "delete Deployment/web")
		s.expectStatuses("deployed")

		result := s.helm.Run(s.upgrade("reshape.kind=DaemonSet")...)
		expectText(t, result.String(), "exit status 0", "Deployment/web -> DaemonSet/web: old 3 ready, new ", "has been upgraded", "!Error", "!retiring", "!\x1b")
		if moments := s.expect("DaemonSet", 4, 3); !moments[len(moments)-1].Local {
			t.Fatalf("the Service did not end Local: %v", moments)
		}
		expectText(t, s.Kubectl().Must("get", "pdb", "-o=name"), "!web")
		s.expectStatuses("superseded deployed")
		s.expectHooks(hooks, "pre-upgrade", "post-upgrade")

		// The stored revision is what an upgrade with no handover stores.
		handedOver := s.helm.Must("get", "manifest", "web")
		s.helm.Must(s.upgrade("reshape.kind=DaemonSet", "--no-hooks")...)
		if plain := s.helm.Must("get", "manifest", "web"); !slices.Equal(strings.Fields(plain), strings.Fields(handedOver)) {
			t.Fatalf("the handover stored:\n%s\nbut a plain upgrade:\n%s", handedOver, plain)
		}

		s.helm.Must("reshape", "rollback", "web", "1")
		s.expect("Deployment", 3, 3)
		s.expectHooks(hooks, "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback")
		for _, revision := range []string{"1", "4"} {
			if got := s.helm.Must("get", "manifest", "web", "--revision", revision); got != original {
				t.Fatalf("revision %s is:\n%s\nwant:\n%s", revision, got, original)
			}
		}

		// Plain Helm can still change whatever the handovers touched.
		s.helm.Must("upgrade", "web", s.chart, "--set=replicas=2,budget=true", "--wait")
		s.expect("Deployment", 2, 2)
		s.helm.Must("rollback", "web", "2", "--wait")
		s.expectOnly("DaemonSet")
		s.AwaitRollout("DaemonSet", "web", 4)
		s.uninstall()
	})
}

func TestHandoverWithoutRoomRetiresOnePodAtATime(t *testing.T) {
	for name, settings := range map[string][]string{
		"host port, waiting":        {"hostPort=true", "local=true", "budget=true", "--wait"},
		"full nodes, autoscaled":    {"cpu=40", "autoscaled=true"},
		"anti-affinity, min. ready": {"antiAffinity=true", "minReadySeconds=1", "reshape.tests.isolate=false"},
		"renamed with its kind":     {"hostPort=true", "renamed=true"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
				s := installSwitching(t, version, 3, 3, settings...)
				for _, kind := range []string{"DaemonSet", "Deployment"} {
					result := s.helm.Run(s.upgrade("kind=" + kind)...)
					expectText(t, result.String(), "exit status 0", "retiring pod")
					s.expect(kind, 3, 2)
				}
				s.uninstall()
			})
		})
	}
}

func TestHandoverToAndFromAStatefulSet(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "hostPort=true", "replicas=2")
		for _, kind := range []string{"StatefulSet", "DaemonSet", "StatefulSet", "Deployment"} {
			s.helm.Must(s.upgrade("reshape.kind="+kind, "reshape.replicas=2", "--wait")...)
			s.expect(kind, 2, 1)
		}
	})
}

func TestHandoverKeepsAnAutoscaledWorkloadsStrength(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2", "autoscaled=true")
		s.Kubectl().Must("scale", "deployment/web", "--replicas=4")
		s.AwaitRollout("Deployment", "web", 4)
		s.traffic = s.WatchTraffic("web", 4)
		s.helm.Must(s.upgrade("reshape.kind=StatefulSet", "--wait")...)
		s.expect("StatefulSet", 4, 4)
		if least := s.Kubectl().Must("get", "hpa", "-o=jsonpath={.items[*].spec.minReplicas}"); least != "2" {
			t.Errorf("the autoscaler's minimum ended as %q", least)
		}
	})
}

func TestHandoverOfTwoWorkloadsAtOnce(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "apps={web,api}", "hostPort=true", "reshape.workloads.api.kind=DaemonSet")
		api := s.WatchTraffic("api", 3)
		s.helm.Must(s.upgrade("reshape.workloads.api.kind=Deployment", "reshape.workloads.web.kind=DaemonSet")...)
		s.AwaitRollout("DaemonSet", "web", 3)
		s.AwaitRollout("Deployment", "api", 3)
		for _, traffic := range []*harness.Traffic{s.traffic, api} {
			if moments := traffic.Until(3); fewestReady(moments) < 2 {
				t.Errorf("ready endpoints went %v", moments)
			}
		}
		s.uninstall()
	})
}

func TestHandoverStaysWithinAQuota(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm4, 2, 2, "replicas=2")
	s.Kubectl().Must("create", "quota", "pods", "--hard=pods=2")
	s.Kubectl().Must("wait", "quota/pods", "--for=jsonpath={.status.used.pods}=2", "--timeout", harness.Patience.String())
	s.helm.Must(s.upgrade("kind=DaemonSet")...)
	s.expect("DaemonSet", 2, 1)
}

func TestHandoverOfTheOnlyPodNeedsConsent(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		t.Run("foreseen", func(t *testing.T) {
			t.Parallel()
			s := installSwitching(t, version, 1, 1, "replicas=1", "hostPort=true")
			s.helm.MustFail("--allow-downtime", s.upgrade("kind=DaemonSet")...)
			s.expectStatuses("deployed")
			s.expect("Deployment", 1, 1)
			s.helm.Must(s.upgrade("kind=DaemonSet", "--allow-downtime")...)
			s.expect("DaemonSet", 1, 0)
		})
		t.Run("found by the scheduler", func(t *testing.T) {
			t.Parallel()
			s := installSwitching(t, version, 1, 1, "replicas=1", "cpu=40")
			s.helm.MustFail("--allow-downtime", s.upgrade("kind=DaemonSet")...)
			s.expect("Deployment", 1, 1)
		})
	})
}

func TestHandoverKeepsEvictionsPossible(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "budget=true")
		s.helm.Start(s.upgrade("kind=DaemonSet", "neverReady=true")...)
		harness.Await(t, "both workloads' pods", func() error {
			if pods := len(s.Pods("app=web")); pods < 6 {
				return fmt.Errorf("there are %d", pods)
			}
			return nil
		})
		s.Drain(s.Pods("pod-template-hash")[0].Spec.NodeName)
		expectText(t, s.Kubectl().Must("get", "events", "--field-selector=involvedObject.kind=PodDisruptionBudget"), "!CalculateExpectedPodCountFailed")
	})
}

func TestHandoverFromRendersBothWorkloadsForPlainHelm(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "budget=true", "reshape.service.internalTrafficPolicy=ByKind")
		for kinds := range slices.Chunk([]string{"Deployment", "DaemonSet", "DaemonSet", "Deployment"}, 2) {
			from, to := kinds[0], kinds[1]
			upgrade := func(settings ...string) {
				settings = append(settings, "reshape.kind="+to, "reshape.service.internalTrafficPolicy=ByKind")
				s.helm.With(s.helm.PostRenderer("--set="+strings.Join(settings, ","))...).Must("upgrade", "web", s.chart, "--set=budget=true", "--wait")
			}
			oldPods := s.AwaitRollout(from, "web", 3)
			upgrade("reshape.handoverFrom=" + from)
			s.AwaitRollout(to, "web", 3)
			if kept := s.AwaitRollout(from, "web", 3); kept[0].UID != oldPods[0].UID {
				t.Errorf("the pods of the %s were replaced", from)
			}
			upgrade()
			s.expect(to, 3, 3)
		}
	})
}

// On a shared cluster, other tests' nodes make the scheduler look at pending pods again.
func TestHandoverFromRequiredAntiAffinityOnAQuietCluster(t *testing.T) {
	t.Parallel()
	ns := harness.NewCluster(t).Namespace(t, 3)
	s := &switching{Namespace: ns, t: t, helm: withPlugin(t, ns.Helm(harness.Helm4)), chart: switchingChart, base: []string{"antiAffinity=true"}}
	s.helm.Must(s.upgrade("--install")...)
	s.traffic = s.WatchTraffic("web", 3)
	s.awaitAvailable(3)
	s.helm.Must(s.upgrade("reshape.kind=DaemonSet", "--timeout=2m")...)
	s.expect("DaemonSet", 3, 2)
}
