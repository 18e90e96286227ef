//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func TestStatusSaysWhatNeedsAttention(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, filterTemplate)
		status := func() string { return helm.Must("reshape", "status", "web") }
		helm.MustFail("not found", "reshape", "status", "web")
		helm.Must("install", "web", chart, "--set=replicas=2")
		expectText(t, status(), "revision 1, deployed, guard off", "with its next change", "!warning")

		helm.Must("upgrade", "web", chart, "--set=replicas=2,reshape.pdb.maxUnavailable=2")
		expectText(t, status(), "maxUnavailable: 2", "stored but not applied: PodDisruptionBudget/web")
		helm.Must("reshape", "upgrade", "web", chart, "--reuse-values", "--set=image=web:2")
		expectText(t, status(), "!warning", "!next change")
		ns.Kubectl().Must("create", "pdb", "platform", "--selector", "app=web", "--max-unavailable", "1")
		expectText(t, status(), "PodDisruptionBudget/platform", "[pdb-overlap]")
		ns.Kubectl().Must("delete", "pdb", "platform")

		ns.AwaitRollout("Deployment", "web", 2)
		handover := helm.Start("reshape", "upgrade", "web", chart, "--reuse-values", toDaemonSet, "--set-string=reshape.podTemplate.metadata.annotations.never-ready=1")
		harness.Await(t, "the new pods", func() error {
			if len(ns.Pods("helm-reshape/kind")) == 0 {
				return errors.New(handover.Output())
			}
			return nil
		})
		handover.Signal(syscall.SIGKILL)
		handover.Wait()
		_, remedy, _ := strings.Cut(status(), "go back with `")
		shellWith(helm).Must("-ec", strings.Split(remedy, "`")[0])
		expectText(t, status(), "deployed", "!error", "!DaemonSet")

		helm.Must("reshape", "upgrade", "web", chart, "--reuse-values", toDaemonSet,
			`--set-json=reshape.patches=[{"target": {"kind": "Service"}, "patch": "metadata: {annotations: {token: private}}"}]`)
		expectText(t, status(), "DaemonSet/web converted from a Deployment", "!warning", "!private")
		expectText(t, helm.Must("reshape", "status", "-A"), ns.Name+"/web", "1 DaemonSet")
		expectText(t, helm.Must("reshape", "status", "-o", "json"), `"chartKind": "Deployment"`, `"guard": "on"`)
	})
}

func TestLiveCheckOfAReleaseAndOfItsUpgrade(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, filterTemplate)
		helm.Must("reshape", "install", "web", chart, "--set=apart=true,replicas=2,reshape.pdb.minAvailable=2")
		helm.Must("install", "other", webChart(t))
		ns.AwaitRollout("Deployment", "web", 2)
		verdict := func(args ...string) nodeVerdict { return liveVerdicts(t, helm, args...)[ns.Nodes[0]] }
		for _, args := range [][]string{nil, {"-A"}, {"web"}, {"web", chart, "--reuse-values"}, {"web", chart, "--reuse-values", "--set=image=web:2"}} {
			if got := verdict(args...); got.Drain != "blocks" || got.Causes[0].Release != "web" || got.Causes[0].Workload != "Deployment/web" {
				t.Errorf("%v gives %+v", args, got)
			}
		}
		for _, args := range [][]string{{"other"}, {"web", chart, "--reuse-values", "--set=reshape.pdb.minAvailable=1"}, {"web", chart, "--reuse-values", toDaemonSet}} {
			if got := verdict(args...); got.Drain != "passes" {
				t.Errorf("%v gives %+v", args, got)
			}
		}
		helm.MustFail("has no node for 1 pod", "reshape", "check", "--live", "web", chart, "--reuse-values", "--set=replicas=3")

		// The bare command, on the same objects.
		objects := ns.Kubectl().Must("get", "nodes,pods,pdb,deployments", "-o", "json")
		harness.NewCommand(t, harness.Filter(t)).WithStdin(objects).MustFail(ns.Nodes[0]+" blocks: PodDisruptionBudget/web (release web)", "check")
	})
}

// A user whom the API server refuses every write gets the same answers as an administrator, or is told what is missing.
func TestReadingCommandsNeedOnlyToRead(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, filterTemplate)
		helm.Must("reshape", "install", "web", chart, "--set=replicas=2,reshape.pdb.minAvailable=2")
		ns.AwaitRollout("Deployment", "web", 2)
		ns.Kubectl().Must("create", "role", "reader", "--verb=get,list", "--resource=secrets,pods,services,deployments,daemonsets,statefulsets,pdb,pvc")
		ns.Kubectl().Must("create", "rolebinding", "reader", "--role=reader", "--user=reader")
		reader := helm.With("--kube-as-user=reader")
		for _, args := range [][]string{
			{"reshape", "status"}, {"reshape", "diff", "web", chart, "--set=replicas=3,image=web:2"}, {"reshape", "diff", "web", chart, "--reuse-values", toDaemonSet},
		} {
			if got, want := reader.Must(args...), helm.Must(args...); got != want {
				t.Errorf("%v gives the reader:\n%s\nand the administrator:\n%s", args, got, want)
			}
		}
		expectText(t, reader.Run("reshape", "check", "--live").Stdout, "blocks: PodDisruptionBudget/web", "may not list all of these: nodes, persistentvolumes, pods")
	})
}
