// Package release tests the files that a release is made from.
package release

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/cli"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestVersionsAgree(t *testing.T) {
	expect := func(version *regexp.Regexp, patterns ...string) (found int) {
		for _, pattern := range patterns {
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				for _, match := range version.FindAllSubmatch(read(t, path), -1) {
					if found++; string(match[1]) != cli.Version {
						t.Errorf("%s has %q, and the executable reports %s; release/set-version sets them all", path, match[0], cli.Version)
					}
				}
			}
		}
		return found
	}
	declared := expect(regexp.MustCompile(`(?m)^version: (.*)`), "../plugin.yaml", "windows-plugin.yaml", "../chart/*/Chart.yaml")
	mentioned := expect(regexp.MustCompile(`reshape(?:-|/argocd:|, version: )(\d+\.\d+\.\d+)`), "../README.md", "../docs/*.md", "../argocd/*", "../chart/*/Chart.yaml")
	if declared < 4 || mentioned == 0 {
		t.Errorf("found only %d versions and %d mentions", declared, mentioned)
	}
}

// manifest is plugin.yaml.
type manifest struct {
	Name, Version, Usage, Description, Command string
	Hooks                                      map[string]string
	PlatformHooks                              map[string][]struct {
		Command string
		Args    []string
	}
}

func TestWindowsManifestHasEveryHookAndNoShell(t *testing.T) {
	var unix, windows manifest
	for path, into := range map[string]*manifest{"../plugin.yaml": &unix, "windows-plugin.yaml": &windows} {
		// Strict, so that a new field is not left out of one.
		if err := yaml.UnmarshalStrict(read(t, path), into); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	if windows.Name != unix.Name || windows.Usage != unix.Usage || windows.Description != unix.Description || windows.Command != unix.Command+".exe" {
		t.Errorf("Windows has %+v, and the others %+v", windows, unix)
	}
	if got, want := slices.Sorted(maps.Keys(windows.PlatformHooks)), slices.Sorted(maps.Keys(unix.Hooks)); !slices.Equal(got, want) || len(windows.Hooks) > 0 {
		t.Errorf("Windows has the platformHooks %v and the hooks %v, want %v and none", got, windows.Hooks, want)
	}
}
