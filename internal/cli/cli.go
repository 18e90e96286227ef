// Package cli is the command line of the helm-reshape executable.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/relay"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Version is plugin.yaml's. release/set-version sets both.
var Version = "0.2.0"

// Streams are a command's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

type command struct {
	name, summary string
	run           func(args []string, streams Streams) error
}

var commands = []command{
	{"explain", "show what will change, and why", reviewing("explain", NewExplain)},
	{"check", "find what will block an install, test, upgrade or drain", reviewing("check", NewCheck)},
	{"schema", "print the JSON Schema of the settings", printing("schema", valuesschema.JSONSchema)},
	{"version", "print the version", printing("version", func() []byte { return []byte(Version + "\n") })},
}

// Main runs the command that args ask for, and returns its exit status.
func Main(args []string, streams Streams) int {
	run := filter
	if i := slices.IndexFunc(commands, func(c command) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		run, args = commands[i].run, args[1:]
	} else if len(args) == 1 && args[0] == relay.Command { // for the plugin alone, so not in the help
		run = func([]string, Streams) error { return relay.Run(streams.In, streams.Out) }
	}
	err := run(args, streams)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if errors.Is(err, ErrReported) {
		return 1
	}
	if err != nil {
		_, _ = fmt.Fprintln(streams.Err, describe(err))
	}
	return finding.ExitCode(err)
}

func describe(err error) string { return "helm-reshape: " + err.Error() }

func printing(name string, text func() []byte) func([]string, Streams) error {
	return func(args []string, streams Streams) error {
		if len(args) > 0 {
			return fmt.Errorf("%s takes no arguments", name)
		}
		_, err := streams.Out.Write(text())
		return err
	}
}
