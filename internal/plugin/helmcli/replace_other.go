//go:build !unix

package helmcli

import (
	"os"
	"os/exec"
	"os/signal"
)

// replaceProcess does what it can where a process cannot be replaced. Ctrl-C reaches the command by itself.
func replaceProcess(cmd *exec.Cmd) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return exitOf(cmd, cmd.Run())
}
