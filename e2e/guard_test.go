//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

const (
	toDaemonSet = "--set=reshape.kind=DaemonSet"
	guardSays   = "Run `helm reshape upgrade`"
)

func TestGuardStopsOnlyAPlainUpgrade(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 2)
		helm, chart := withPlugin(t, ns.Helm(version)), harness.Chart(t, filterTemplate)
		if version == harness.Helm3 {
			helm.Command = helm.WithEnv("HELM_DRIVER=configmap")
		}
		expectGuarded := func() {
			t.Helper()
			before := helm.Must("history", "web") + podTemplates(ns, "--namespace="+ns.Name)
			helm.MustFail(guardSays, "upgrade", "web", chart, "--atomic")
			if after := helm.Must("history", "web") + podTemplates(ns, "--namespace="+ns.Name); after != before {
				t.Fatalf("a refused upgrade turned\n%s\ninto\n%s", before, after)
			}
		}
		helm.Must("reshape", "install", "web", chart)
		helm.Must("upgrade", "web", chart)
		helm.Must("reshape", "upgrade", "web", chart, toDaemonSet, "--labels", "team=shop")
		expectGuarded()
		expectText(t, helm.Must("reshape", "status", "web"), "guard on")

		helm.Must("reshape", "upgrade", "web", chart, toDaemonSet, "--set=image=web:2")
		helm.Must("test", "web")
		expectGuarded()
		helm.Must("rollback", "web")
		expectGuarded()
		helm.MustFail("rolled back", "reshape", "upgrade", "web", chart, toDaemonSet, "--atomic", "--set=image= ")
		expectGuarded()
		helm.Must("reshape", "upgrade", "web", chart, "--set=reshape.kind=StatefulSet")
		helm.Must("reshape", "rollback", "web")
		ns.AwaitRollout("DaemonSet", "web", 2)
		expectGuarded()

		// Each way out: by a setting, by the kind going back, and without the plugin.
		helm.Must("reshape", "upgrade", "web", chart, toDaemonSet, "--set=reshape.guard=false")
		expectText(t, helm.Must("reshape", "status", "web"), "guard off")
		helm.Must("reshape", "upgrade", "web", chart, toDaemonSet)
		helm.Must("reshape", "upgrade", "web", chart, "--reset-values")
		helm.Must("upgrade", "web", chart)
		helm.Must("reshape", "upgrade", "web", chart, "--set=reshape.guard=true")
		said := helm.MustFail(guardSays, "upgrade", "web", chart).Stderr
		helm.Must(append([]string{"upgrade", "web", chart}, strings.Fields(strings.Split(said, "`")[3])...)...)
		helm.Must("upgrade", "web", chart)
		helm.Must("reshape", "upgrade", "web", chart, "--set=reshape.guard=true")
		helm.Must("uninstall", "web", "--keep-history")
	})
}

func TestGuardForAUserOfOneNamespace(t *testing.T) {
	t.Parallel()
	ns := harness.NewCluster(t).Namespace(t, 1)
	ns.Kubectl().Must("create", "role", "deployer", "--verb=*", "--resource=deployments,daemonsets,services,secrets,pods")
	ns.Kubectl().Must("create", "rolebinding", "deployer", "--role=deployer", "--user=deployer")
	admin, chart := withPlugin(t, ns.Helm(harness.Helm4)), harness.Chart(t, filterTemplate)
	user := admin.With("--kube-as-user=deployer")

	installed := user.Run("reshape", "install", "web", chart, toDaemonSet)
	if expectText(t, installed.Stderr, "not guarded", "helm reshape guard | kubectl apply"); installed.ExitCode != 0 {
		t.Fatal(installed)
	}
	expectText(t, admin.Must("reshape", "status"), "[unguarded]")
	expectText(t, user.Must("reshape", "status", "web"), "guard unknown")

	ns.Kubectl().WithStdin(admin.Must("reshape", "guard")).Must("apply", "-f", "-")
	harness.Await(t, "the policy to be in force", func() error {
		if said := user.Run("reshape", "upgrade", "web", chart, toDaemonSet).Stderr; said != "" {
			return errors.New(said)
		}
		return nil
	})
	user.MustFail(guardSays, "upgrade", "web", chart)
	// It takes more than Helm's labels to be a release record.
	ns.Kubectl().WithStdin(`{apiVersion: v1, kind: Secret, metadata: {name: mine,
		labels: {owner: helm, status: pending-upgrade, version: "2", helm-reshape/revision: "1"}}}`).Must("create", "-f", "-")

	ns.Kubectl().WithStdin(admin.Must("reshape", "guard")).Must("delete", "-f", "-")
	harness.Await(t, "the policy to be gone", func() error {
		if !strings.Contains(admin.Run("reshape", "upgrade", "web", chart, toDaemonSet).Stderr, "not guarded") {
			return errors.New("it is in force, or has been made again")
		}
		return nil
	})
	expectText(t, admin.Run("reshape", "install", "next", webChart(t), toDaemonSet).Stderr, "Created the ValidatingAdmissionPolicy", "kubectl delete")
	user.MustFail(guardSays, "upgrade", "next", webChart(t))
}
