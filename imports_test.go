package main

import (
	"os/exec"
	"strings"
	"testing"
)

// The plugin's subtree talks to Helm and the cluster. Each of the others adds a millisecond or more to every start.
var bannedFromFilter = []string{
	"github.com/helm-reshape/helm-reshape/internal/plugin",
	"k8s.io/client-go/", "k8s.io/api/", "k8s.io/cli-runtime/", "helm.sh/helm/v3/pkg/chartutil", "helm.sh/helm/v3/pkg/action", "github.com/santhosh-tekuri/",
	"sigs.k8s.io/kustomize/",
}

func TestFilterLinksNeitherThePluginNorAHeavyPackage(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(packages), "/internal/engine/rules\n") {
		t.Fatalf("go list: %v", err)
	}
	for name := range strings.Lines(string(packages)) {
		for _, prefix := range bannedFromFilter {
			if strings.HasPrefix(name, prefix) {
				t.Errorf("the filter links %s", name)
			}
		}
	}
}
