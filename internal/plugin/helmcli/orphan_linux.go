package helmcli

import "syscall"

// stopWithParent keeps the Helm of a killed plugin from going on, and writing
// its revision over the work of the run that has taken its place.
func stopWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
