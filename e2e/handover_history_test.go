//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// These start from a release whose history or surroundings are not those of a clean install.

func TestHandoverTakesOverNothingThatGoingBackWouldDelete(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm3, 2, 2, "replicas=2")
	s.Kubectl().Must("create", "configmap", "other", "--from-literal=precious=data")
	s.helm.MustFail("ConfigMap/other exists outside the release", s.upgrade("kind=DaemonSet", "apps={web,other}", "neverReady=true", "--take-ownership", "--timeout=1s")...)
	expectText(t, s.objects()["ConfigMap/other"], "precious")
	s.expectStatuses("deployed")
}

func TestHandoverAfterAFailedUpgradeRestartsNoOldPod(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2")
		s.helm.MustFail("UPGRADE FAILED", s.upgrade("image=next", "endlessHook=post-upgrade", "--timeout=1s")...)
		s.AwaitRollout("Deployment", "web", 2)
		s.killAfter([]string{"POST secrets", "POST secrets", "POST secrets", "PUT secrets", "PUT secrets"}, s.upgrade("image=next", "kind=DaemonSet")...)
		expectText(t, s.objects()["Deployment/web"], "helm-reshape/handover", `"image":"next"`)
		s.helm.Must(s.upgrade("image=next", "kind=DaemonSet")...)
		s.expect("DaemonSet", 2, 2)
	})
}

func TestPlainUpgradeAfterAKilledRollbackKeepsTheValues(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm3, 2, 2, "replicas=2", "hostPort=true", "image=mine")
	s.helm.Must(s.upgrade("kind=DaemonSet")...)
	s.killAfter([]string{"PATCH daemonsets", "PATCH daemonsets", "PATCH daemonsets"}, "reshape", "rollback", "web", "1")
	s.helm.MustFail("unfinished handover", "rollback", "web", "3")
	s.helm.Must("upgrade", "web", s.chart)
	expectText(t, s.helm.Must("get", "values", "web"), "image: mine", "!handover-hooks")
}

func TestRepeatRunsTheHooksThatAKilledCommandSkipped(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm3, 2, 2, "replicas=2", "hostPort=true")
	s.killAfter(firstRetirement, s.upgrade("kind=DaemonSet", "--no-hooks")...)
	s.helm.MustFail("pre-upgrade", s.upgrade("kind=DaemonSet", "endlessHook=pre-upgrade", "--timeout=2s")...)
}

func TestHandoverGoesBackToRecreate(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 2)
	helm := withPlugin(t, ns.Helm(harness.Helm4)).With("web", harness.Chart(t, filterTemplate+"---"+strings.ReplaceAll(webTemplate, "{{ .Release.Name }}", "wiki")))
	helm.Must("reshape", "install", "--set=replicas=2,reshape.workloads.wiki.strategy.type=Recreate")
	ns.AwaitRollout("Deployment", "web", 2)
	helm.MustFail("back at revision 1", "reshape", "upgrade", "--timeout=2s", "--set=replicas=2,reshape.workloads.web.kind=DaemonSet",
		"--set-string=reshape.workloads.web.podTemplate.metadata.annotations.never-ready=1")
	expectText(t, ns.Kubectl().Must("get", "deployment", "wiki", "-o", "jsonpath={.spec.strategy}"), "Recreate")
}
