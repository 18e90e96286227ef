package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// NewFlagSet returns one that lists its flags in the order in which they are added.
func NewFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("helm-reshape", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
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

// choice is a flag that takes one of a few words, the first by default.
type choice struct {
	value string
	words []string
}

func addChoice(flags *pflag.FlagSet, name, shorthand, usage string, words ...string) *choice {
	c := &choice{words[0], words}
	flags.VarP(c, name, shorthand, usage)
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "word" }

func (c *choice) Set(word string) error {
	if c.value = word; !slices.Contains(c.words, word) {
		return errors.New(spelling.Suggest(word, c.words))
	}
	return nil
}

// count returns the parser of a flag that takes a whole number.
func count(into **int, least int) func(string) error {
	const most = 1_000_000
	return func(text string) error {
		number, err := strconv.Atoi(text)
		if err != nil || number < least || number > most {
			return fmt.Errorf("give a whole number from %d to %d", least, most)
		}
		*into = &number
		return nil
	}
}
