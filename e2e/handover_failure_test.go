//go:build e2e

package e2e

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

func TestHandoverGoesBackWhenNewPodsNeverBecomeReady(t *testing.T) {
	for name, test := range map[string]struct {
		from, to string
		floor    int
		settings []string
	}{
		"with room":               {"Deployment", "DaemonSet", 3, []string{"local=true", "budget=true"}},
		"autoscaled, waiting":     {"Deployment", "DaemonSet", 2, []string{"hostPort=true", "autoscaled=true", "--wait"}},
		"from a DaemonSet, Local": {"DaemonSet", "Deployment", 2, []string{"hostPort=true", "local=true"}},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
				s := installSwitching(t, version, 3, 3, append([]string{"kind=" + test.from}, test.settings...)...)
				atomic := map[harness.HelmVersion]string{harness.Helm3: "--atomic", harness.Helm4: "--rollback-on-failure"}[version]
				args := s.upgrade("kind="+test.to, "neverReady=true", "--timeout=25s")
				if test.from == "DaemonSet" { // Helm's own way back would be abrupt.
					args = append(args, atomic)
				}
				result := s.helm.MustFail("CrashLoopBackOff", args...)
				expectText(t, result.String(), "back at revision 1", "!has been upgraded")
				s.expect(test.from, 3, test.floor)
				s.expectStatuses("superseded failed deployed")
				expectText(t, s.helm.Must("get", "manifest", "web", "--revision=2"), "\nkind: "+test.to, "!\nkind: "+test.from)

				s.helm.Must("upgrade", "web", s.chart, "--reuse-values", "--set=minReadySeconds=1")
				s.uninstall()
			})
		})
	}
}

func TestHandoverGoesBackWhenAHookFails(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "budget=true")
		s.helm.MustFail("pre-upgrade hooks failed", s.upgrade("kind=DaemonSet", "endlessHook=pre-upgrade", "--timeout=1s")...)
		s.expect("Deployment", 3, 3)
	})
}

// By then no old pod is left, and the Service is Local.
func TestHandoverGoesBackFromItsVeryEnd(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 2, 2, "replicas=2", "autoscaled=true", "local=true")
		process := s.helm.Start(s.upgrade("kind=DaemonSet", "endlessHook=post-upgrade")...)
		awaitOutput(t, process, "Waiting for Helm")
		s.AwaitRollout("Deployment", "web", 0)
		s.Kubectl().Must("wait", "--for=create", "pod/endless", "--timeout", harness.Patience.String())
		s.Kubectl().Must("patch", "pod/endless", "--subresource=status", `--patch={"status": {"phase": "Failed"}}`)
		expectText(t, process.Wait().String(), "exit status 1", "post-upgrade hooks failed", "back at revision 1")
		s.expect("Deployment", 2, 2)
	})
}

func kill(process *harness.Process) harness.Result {
	process.Signal(syscall.SIGKILL)
	return process.Wait()
}

// killAt starts a command, and kills it and its Helm once it has printed a text. A stage can pass too
// quickly to be shown, and then the command may succeed instead.
func (s *switching) killAt(text string, args ...string) {
	s.t.Helper()
	process := s.helm.Start(args...)
	harness.Await(s.t, "the output "+text, func() error {
		if !process.Exited() && !strings.Contains(process.Output(), text) {
			return errors.New(process.Output())
		}
		return nil
	})
	if result := kill(process); result.ExitCode > 0 {
		s.t.Fatalf("want %q, got %s", text, result)
	}
}

func (s *switching) killInHook(args ...string) {
	s.t.Helper()
	process := s.helm.Start(append(args, "--set=endlessHook=pre-upgrade")...)
	harness.Await(s.t, "the hook", func() error {
		if len(s.Pods("role=hook")) == 0 {
			return errors.New(process.Output())
		}
		return nil
	})
	kill(process)
}

func TestKilledHandoverIsFinishedByTheSameCommand(t *testing.T) {
	for _, kinds := range [][2]string{{"Deployment", "DaemonSet"}, {"DaemonSet", "Deployment"}} {
		from, to := kinds[0], kinds[1]
		t.Run("to "+to, func(t *testing.T) {
			harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
				s := installSwitching(t, version, 4, 4, "kind="+from, "replicas=4", "hostPort=true", "local=true", "budget=true", "--wait")
				upgrade := s.upgrade("kind=" + to)
				s.killInHook(upgrade...)
				s.killAt("retiring pod", upgrade...)
				s.killAt("new 2 of 4 ready", upgrade...)
				s.killAt("Waiting for Helm", upgrade...)
				s.helm.Must(upgrade...)
				s.expect(to, 4, 3)
			})
		})
	}
}

func TestKilledHandoverRunsHooksOnceAndRollsBackInOneStep(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "hooks=true", "local=true")
		hooks := s.Record(s.Core("configmaps"))
		// The new pods turn ready but not available, so each kill lands where it is meant to.
		upgrade := s.upgrade("kind=DaemonSet", "minReadySeconds=3600")
		first := s.helm.Start(upgrade...)
		awaitOutput(t, first, "new 0 of 3 ready")
		s.helm.MustFail("another command is changing the release", upgrade...)
		s.traffic.Until(6)
		s.awaitStatuses("superseded deployed superseded pending-upgrade")
		kill(first)
		s.killAt("new 0 of 3 ready", upgrade...)

		// This is what a kill leaves between the last two steps.
		s.Kubectl().Must("delete", "deployment/web")
		s.helm.Must(upgrade...)
		s.expect("DaemonSet", 3, 3)
		s.expectHooks(hooks, "pre-upgrade", "post-upgrade")

		s.helm.Must("rollback", "web")
		s.expectOnly("Deployment")
		expectText(t, s.helm.Must("get", "values", "web"), "!DaemonSet")
	})
}

func TestKillingOnlyThePluginStopsItsHelm(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm4, 1, 1, "replicas=1")
	process := s.helm.Start(s.upgrade("kind=DaemonSet", "neverReady=true", "--wait", "--timeout=1h")...)
	awaitOutput(t, process, "new 0 of 1 ready")
	if running := process.Descendants(); len(running) < 2 {
		t.Fatalf("want the plugin and its Helm, got %v", running)
	}
	process.KillChildren()
	harness.Await(t, "Helm to stop", func() error {
		if len(process.Descendants()) > 0 {
			return errors.New("it is still running")
		}
		return nil
	})
}

func TestUnfinishedHandoverCanBeAbandoned(t *testing.T) {
	for name, abandon := range map[string]func(*switching){
		"uninstall":      func(s *switching) { s.uninstall() },
		"plain rollback": func(s *switching) { s.helm.Must("rollback", "web"); s.expect("DaemonSet", 3, 2) },
		"rollback":       func(s *switching) { s.helm.Must("reshape", "rollback", "web"); s.expect("DaemonSet", 3, 2) },
		"upgrade to the old kind": func(s *switching) {
			s.helm.Must(s.upgrade()...)
			s.expect("DaemonSet", 3, 2)
			s.uninstall()
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
				s := installSwitching(t, version, 3, 3, "kind=DaemonSet", "hostPort=true")
				process := s.helm.Start(s.upgrade("kind=Deployment", "neverReady=true", "--wait")...)
				awaitOutput(t, process, "old 2 ready")
				if name == "rollback" {
					process.Signal(syscall.SIGINT)
					awaitOutput(t, process, "the same command finishes the handover")
				}
				kill(process)
				abandon(s)
			})
		})
	}
}

func TestUninstallEndsAHandover(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		settings := []string{"replicas=1", "autoscaled=true", "budget=true", "renamed=true"}
		s := installSwitching(t, version, 1, 1, settings...)
		s.killInHook(s.upgrade("kind=DaemonSet")...)
		s.uninstall()

		s = installSwitching(t, version, 1, 1, settings...)
		process := s.helm.Start(s.upgrade("kind=DaemonSet", "neverReady=true", "--wait")...)
		awaitOutput(t, process, "new 0 of 1 ready")
		s.uninstall()
		expectText(t, process.Wait().String(), "exit status 1", "removed the release")
	})
}

func TestKilledRollbackIsFinishedByTheSameCommand(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		s := installSwitching(t, version, 3, 3, "hostPort=true", "local=true")
		original := s.helm.Must("get", "manifest", "web")
		s.helm.Must(s.upgrade("kind=DaemonSet")...)
		// Until the nodes are uncordoned, the rollback cannot finish.
		s.Kubectl().Must(append([]string{"cordon"}, s.Nodes...)...)
		s.killAt("waiting for room", "reshape", "rollback", "web", "--wait")
		s.Kubectl().Must(append([]string{"uncordon"}, s.Nodes...)...)
		s.helm.Must("reshape", "rollback", "web", "--wait")
		s.expect("Deployment", 3, 2)
		if got := s.helm.Must("get", "manifest", "web", "--revision=1"); got != original {
			t.Fatalf("revision 1 is:\n%s\nwant:\n%s", got, original)
		}
	})
}
