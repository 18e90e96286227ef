//go:build unix

package helmcli

import (
	"os"
	"os/exec"
	"syscall"
)

// replaceProcess returns only if the command cannot start.
func replaceProcess(cmd *exec.Cmd) error { return syscall.Exec(cmd.Path, cmd.Args, os.Environ()) }
