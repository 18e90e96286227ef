package helmcli

import (
	"os"
	"os/exec"
	"path/filepath"
)

// FilterName names the post-renderer's executable, and its plugin on Helm 4.
const FilterName = "helm-reshape"

// FilterPath finds the post-renderer, which is installed beside this executable.
func FilterPath() (string, error) {
	plugin, err := pluginPath()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(plugin), FilterName))
}

// pluginPath is this executable, even if it was started through a link.
func pluginPath() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
