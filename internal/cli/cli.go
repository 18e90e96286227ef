// Package cli is the command line of the helm-reshape executable.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/relay"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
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

// newFlags returns a command's flag set, with Helm's flags for values. --help prints usage and then the flags.
func newFlags(usage func() string, streams Streams) (*pflag.FlagSet, *arguments) {
	flags, arguments := NewFlagSet(), &arguments{}
	flags.SetOutput(io.Discard)
	flags.Usage = func() { _, _ = fmt.Fprintf(streams.Out, "%s\nFlags:\n%s", usage(), flags.FlagUsagesWrapped(80)) }
	flags.StringSliceVarP(&arguments.Files, "values", "f", nil, "read settings from a values `file`")
	flags.StringArrayVar(&arguments.Set, "set", nil, "set `key=value`, as in Helm")
	flags.StringArrayVar(&arguments.SetString, "set-string", nil, "set `key=string`")
	flags.StringArrayVar(&arguments.SetJSON, "set-json", nil, "set `key=json`")
	flags.Func("kube-version", "write no field that Kubernetes `1.N` would drop", func(text string) (err error) {
		arguments.version, err = release.ParseVersion(text)
		return err
	})
	return flags, arguments
}

// arguments are the flags that every command which reads manifests has.
type arguments struct {
	settings.Arguments
	version int
}

// input takes the annotation that Helm 4 puts on every object as proof that it has sent the hooks too.
func (a *arguments) input(manifests ...[]byte) rules.Input {
	return rules.Input{
		Manifests: manifests, Values: a.Values(), Cluster: &release.Cluster{Version: a.version},
		HooksKnown: release.MentionsFilename(manifests[0]),
	}
}

func parseFlags(flags *pflag.FlagSet, args []string) error {
	err := flags.Parse(args)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		remedy := spelling.Suggest("--"+unknown.GetSpecifiedName(), names)
		if name, _, spaced := strings.Cut(unknown.GetSpecifiedName(), " "); spaced {
			remedy = "Helm passes each --post-renderer-args as one argument, so write --" + name + "=VALUE"
		}
		return fmt.Errorf("%w\n  %s", err, remedy)
	}
	return err
}
