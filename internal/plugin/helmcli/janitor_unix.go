//go:build unix

package helmcli

import (
	"os/exec"
	"syscall"
)

// startJanitor starts a shell that removes a path once this process has ended, which closes its stdin.
// In a session of its own, it is spared the signal that a terminal or a CI runner sends to a process group.
func startJanitor(path string) (stop func()) {
	janitor := exec.Command("/bin/sh", "-c", `read -r _; rm -rf -- "$0"`, path)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err := janitor.StdinPipe(); err != nil || janitor.Start() != nil {
		return func() {} // An image with no shell can still run the plugin.
	}
	return func() {
		_ = janitor.Process.Kill()
		_ = janitor.Wait() // It reports the kill.
	}
}
