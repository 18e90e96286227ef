package helmcli

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// TempDir is a private temporary folder that goes when this process ends, even if it is killed.
type TempDir struct {
	Path        string
	stopJanitor func()
}

// NewTempDir makes the folder. The caller removes it.
func NewTempDir() (TempDir, error) {
	path := filepath.Join(os.TempDir(), "helm-reshape-"+rand.Text())
	dir := TempDir{Path: path, stopJanitor: startJanitor(path)} // First, so that the folder is never without one.
	if err := os.Mkdir(path, 0o700); err != nil {
		dir.stopJanitor()
		return TempDir{}, err
	}
	return dir, nil
}

// Remove removes the folder. It does nothing to the zero TempDir.
func (d TempDir) Remove() error {
	if d.Path == "" {
		return nil
	}
	defer d.stopJanitor()
	return os.RemoveAll(d.Path)
}
