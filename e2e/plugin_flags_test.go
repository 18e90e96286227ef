//go:build e2e

package e2e

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"k8s.io/klog/v2"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// A flag that the plugin takes for a switch would have its value read as the chart.
func TestPluginKnowsWhichOfHelmsFlagsTakeAValue(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helpLine := regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \w+ )?`)
		for _, command := range []string{"install", "upgrade", "template", "test", "rollback"} {
			_, help, _ := strings.Cut(harness.NewHelm(t, version).Must(command, "--help"), "\nFlags:")
			flags := helpLine.FindAllStringSubmatch(help, -1)
			if len(flags) < 10 {
				t.Fatalf("found only %v in %s", flags, help)
			}
			for _, flag := range flags {
				for spelling := range strings.FieldsSeq(flag[1] + " " + flag[2]) {
					args, err := helmcli.ParseArgs(command, []string{spelling, "word"})
					if err != nil || "--"+args.Flags[0].Name != flag[2] || args.Flags[0].Bare != (flag[3] == "") {
						t.Errorf("helm %s has %q, read as %+v (%v)", command, flag[0], args, err)
					}
				}
			}
		}
	})
}

// Helm's help leaves out klog's flags and those that are deprecated, so each is tried.
func TestPluginKnowsHelmsHiddenFlags(t *testing.T) {
	hidden := []string{"-v", "--atomic", "--force", "--recreate-pods"}
	logging := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(logging)
	logging.VisitAll(func(f *flag.Flag) { hidden = append(hidden, "--"+strings.ReplaceAll(f.Name, "_", "-")) })
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		for _, word := range hidden {
			answer := harness.NewHelm(t, version).Run("upgrade", word).Stderr
			_, err := helmcli.ParseArgs("upgrade", []string{word})
			const needsValue = "flag needs an argument"
			if !strings.Contains(answer, "unknown flag") && strings.Contains(answer, needsValue) != (err != nil && strings.Contains(err.Error(), needsValue)) {
				t.Errorf("to %s Helm says %q, and the plugin %v", word, answer, err)
			}
		}
		expectText(t, withPlugin(t, harness.NewHelm(t, version)).Must("reshape", "template", "-v", "6", "web", webChart(t)), "kind: Deployment")
	})
}

func TestPluginKnowsWhenHelmUsesTheCluster(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		ns := harness.SharedCluster(t).Namespace(t, 0)
		helm, model := ns.Helm(version), helmcli.Helm{Major: map[harness.HelmVersion]int{harness.Helm3: 3, harness.Helm4: 4}[version]}
		chart := harness.Chart(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {n: {{ len (lookup `v1` `Namespace` `` `default`) | quote }}}}")
		// Helm fails with a kubeconfig that names a missing context exactly when it wants the cluster.
		lost := helm.With("--kube-context=missing")
		for i, line := range []string{
			"template", "template --validate", "template --validate=0", "template --dry-run=server", "template --dry-run=none", "template --dry-run=client",
			"install --dry-run", "install --dry-run=server", "install --dry-run=true", "install --dry-run=1",
			"install --dry-run=", "install --dry-run=none", "install --dry-run=false", "install --dry-run=False", "install --dry-run=0",
		} {
			words := append(strings.Fields(line), "r"+string(rune('a'+i)), chart)
			args, _ := helmcli.ParseArgs(words[0], words[1:])
			if result := helm.Run(words...); result.ExitCode != 0 {
				expectText(t, strings.ToLower(result.Stderr), "invalid dry-run")
				continue
			}
			if installed := ns.Kubectl().Run("get", "configmap", args.Positional[0]).ExitCode == 0; installed == args.DryRun() {
				t.Errorf("%s: Helm installed: %t, but the plugin takes it for a dry run: %t", line, installed, args.DryRun())
			}
			if used := lost.Run(words...).ExitCode != 0; used != model.UsesCluster(args) {
				t.Errorf("%s: Helm used the cluster: %t, but the plugin expects %t", line, used, !used)
			}
		}
	})
}

func TestPluginHandsOverWhenDryRunIsOff(t *testing.T) {
	t.Parallel()
	s := installSwitching(t, harness.Helm4, 2, 2, "replicas=2")
	s.helm.Must(s.upgrade("reshape.kind=DaemonSet", "--dry-run=False")...)
	s.expect("DaemonSet", 2, 2)
}

func TestPluginPatchesAHiddenSecret(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version))
		chart := webChart(t, "templates/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: sesame}",
			"values.yaml", `reshape: {patches: [{patch: "{kind: Secret, metadata: {name: login}, stringData: {token: open}}"}]}`)
		expectText(t, helm.Must("reshape", "install", "web", chart, "--dry-run=client", "--hide-secret"), "HIDDEN", "!sesame", "!token")
	})
}
