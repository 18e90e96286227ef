package helmcli

import (
	"os"
	"os/exec"
	"path/filepath"
)

// PostRendererName names the post-renderer's executable, and its plugin on Helm 4.
const PostRendererName = "helm-reshape"

// PostRendererPath finds the post-renderer, which is installed beside this executable.
func PostRendererPath() (string, error) {
	plugin, err := pluginPath()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(filepath.Dir(plugin), PostRendererName))
}

// pluginPath is this executable, even if it was started through a link.
func pluginPath() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
