// Command helm-reshape is a Helm post-renderer. It switches workloads between
// kinds, adds PDBs and anti-affinity, and isolates test pods.
package main

import (
	"os"

	"github.com/helm-reshape/helm-reshape/internal/cli"
)

func main() {
	paceGC()
	os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
