package helmcli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"helm.sh/helm/v3/pkg/helmpath"
)

// realHelmLink is the link, beside a stand-in, to the Helm that it stands in for.
const realHelmLink = ".real-helm"

// StandIn is a link to the plugin's executable that is called helm, alone in a folder so that it can go on PATH.
type StandIn struct {
	Path string
	Helm Helm
}

// NewStandIn makes the stand-in for this Helm, unless it is there already. Each Helm has its own.
func (h Helm) NewStandIn() (string, error) {
	plugin, err := pluginPath()
	if err != nil {
		return "", err
	}
	helm, err := absoluteCommand(h.Path)
	if err != nil {
		return "", err
	}
	if _, err := majorOf(helm); err != nil {
		return "", err
	}
	id := sha256.Sum256([]byte(plugin + "\n" + helm))
	dir, err := filepath.Abs(helmpath.CachePath("reshape", fmt.Sprintf("%x", id[:6])))
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	path := filepath.Join(dir, "helm")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	link := func(target, name string) {
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = os.Symlink(target, name)
		}
	}
	link(helm, filepath.Join(dir, realHelmLink))
	link(plugin, path)
	if errors.Is(err, fs.ErrExist) {
		return path, nil
	}
	return path, err
}

// FindStandIn returns the stand-in that a command names, even through links of the user's own, or nil.
func FindStandIn(command string) (*StandIn, error) {
	path, err := absoluteCommand(command)
	for err == nil {
		dir := filepath.Dir(path)
		if helm, err := os.Readlink(filepath.Join(dir, realHelmLink)); err == nil {
			major, err := majorOf(helm)
			return &StandIn{path, Helm{helm, major}}, err
		}
		if path, err = os.Readlink(path); !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
	}
	return nil, nil
}

func absoluteCommand(command string) (string, error) {
	path, err := exec.LookPath(command)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// PassOn hands the command to Helm. Helm tells a plugin the name that it was started under,
// so one that calls Helm back, such as helm-diff, comes to the stand-in again.
func (s StandIn) PassOn(words []string) error {
	return replaceProcess(&exec.Cmd{Path: s.Helm.Path, Args: append([]string{s.Path}, words...)})
}
