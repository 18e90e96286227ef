// Package helmcli runs the Helm that called the plugin, whether Helm 3 or Helm 4.
package helmcli

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Helm is a Helm executable.
type Helm struct {
	Path string
	// Major is 3 or 4.
	Major int
}

// Caller returns the Helm that started this process as a plugin command.
func Caller() (Helm, error) {
	path := os.Getenv("HELM_BIN")
	if path == "" {
		return Helm{}, errors.New("this program is a Helm plugin: run it as `helm reshape`")
	}
	if standIn, err := FindStandIn(path); standIn != nil { // It would reshape a second time.
		return standIn.Helm, err
	}
	return Helm{Path: path, Major: CallerMajor()}, nil
}

// CallerMajor tells which Helm started this process, as a command or as a hook.
// It goes by the environment, because `helm version` would cost as much as the
// rest of the plugin, and because Helm 4 does not tell a hook where it is.
func CallerMajor() int {
	// Helm 3 always exports all of its settings, even those that are empty.
	if _, exported := os.LookupEnv("HELM_KUBEASGROUPS"); !exported {
		return 4
	}
	// Only Helm 4 has a content cache, but a user of both may export its place.
	if os.Getenv("HELM_CONTENT_CACHE") == "" {
		return 3
	}
	if standIn, _ := FindStandIn(os.Getenv("HELM_BIN")); standIn != nil {
		return standIn.Helm.Major
	}
	major, _ := majorOf(os.Getenv("HELM_BIN"))
	return cmp.Or(major, 4)
}

// majorOf reads a Helm's version from its executable.
func majorOf(command string) (int, error) {
	path, err := exec.LookPath(command)
	if err != nil {
		return 0, err
	}
	if info, err := buildinfo.ReadFile(path); err == nil {
		for _, major := range []int{3, 4} {
			if strings.HasPrefix(info.Path, fmt.Sprintf("helm.sh/helm/v%d/", major)) {
				return major, nil
			}
		}
	}
	return 0, fmt.Errorf("%s is not the executable of Helm 3 or Helm 4; if it is a script or a shim, run the Helm behind it", path)
}

// UsesCluster reports whether this Helm talks to a cluster when it runs with args.
func (h Helm) UsesCluster(args Args) bool {
	switch {
	case args.Command == "template":
		// Helm 3 reads from a cluster under --dry-run=none too, where Helm 4 fails.
		return args.Bool("validate") || slices.Contains([]string{"server", "none", "false"}, args.Value("dry-run"))
	case args.Command == "install" && h.Major == 4:
		return !args.DryRun() || args.Value("dry-run") == "server"
	}
	return true
}

// KeepsLabels reports whether this Helm has --labels, and hands a revision's labels on to the next.
func (h Helm) KeepsLabels(ctx context.Context) bool {
	if h.Major == 4 {
		return true
	}
	help, _ := exec.CommandContext(ctx, h.Path, "upgrade", "--help").Output() // One that fails has no such flag.
	return bytes.Contains(help, []byte("--labels"))
}
