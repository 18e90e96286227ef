//go:build !linux

package helmcli

import "syscall"

// Only Linux can signal a process when its parent dies.
func stopWithParent() *syscall.SysProcAttr { return nil }
