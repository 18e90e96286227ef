// Command helm-reshape-plugin is the executable behind `helm reshape`.
package main

import (
	"os"

	"github.com/helm-reshape/helm-reshape/internal/plugin"
)

func main() {
	os.Exit(plugin.Main(os.Args))
}
