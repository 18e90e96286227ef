package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/report"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// A Review is a command that reports on manifests. The plugin runs it on a chart's.
type Review struct {
	About string
	// Flags are its own, beside those for settings.
	Flags *pflag.FlagSet
	// Run writes the report, or nothing if settings or input are bad.
	Run func(input rules.Input, out io.Writer) error
}

// NewFlagSet returns one that lists its flags in the order in which they are added.
func NewFlagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet("helm-reshape", pflag.ContinueOnError)
	flags.SortFlags = false
	return flags
}

// ErrReported stands for exit status 1 after a report that has said why.
var ErrReported = errors.New("see the report")

// reviewing runs a review on files or stdin.
func reviewing(name string, newReview func() Review) func([]string, Streams) error {
	return func(args []string, streams Streams) error {
		review := newReview()
		flags, arguments := newFlags(func() string {
			return fmt.Sprintf("%s\n\nUsage:\n  helm template NAME CHART | helm-reshape %[2]s [flags]\n  helm-reshape %[2]s FILE... [flags]\n", review.About, name)
		}, streams)
		flags.AddFlagSet(review.Flags)
		if err := parseFlags(flags, args); err != nil {
			return err
		}
		files := flags.Args()
		if len(files) == 0 {
			files = []string{"-"}
		}
		if slices.Contains(files, "-") && slices.Contains(arguments.Files, "-") {
			return errValuesOnStdin
		}
		inputs := make([][]byte, len(files))
		for i, file := range files {
			var err error
			if inputs[i], err = readInput(name, file, streams.In); err != nil {
				return err
			}
		}
		// A pipe from a Helm that failed is empty, and must not pass for a sound release.
		if !slices.ContainsFunc(inputs, func(input []byte) bool { return len(bytes.TrimSpace(input)) > 0 }) {
			return errors.New("the input is empty, so there is nothing to " + name + "\n  if it is piped from Helm, see whether Helm failed")
		}
		err := review.Run(arguments.input(inputs...), streams.Out)
		if _, bad := errors.AsType[finding.Failure](err); bad && files[0] != "-" {
			return blameFile(err, files, inputs)
		}
		return err
	}
}

func readInput(command, name string, stdin io.Reader) ([]byte, error) {
	if name == "-" {
		return readManifests(stdin)
	}
	file, err := os.Open(name)
	if err == nil {
		defer file.Close()
		var manifests []byte
		if manifests, err = readManifests(file); err == nil {
			return manifests, nil
		}
	}
	return nil, fmt.Errorf("%w\n  give files of rendered manifests; for a chart, run `helm reshape %s NAME CHART`", err, command)
}

// blameFile says which file a failure's line numbers count in, if one is at fault.
func blameFile(err error, files []string, inputs [][]byte) error {
	for i, file := range files {
		if alone := rules.Run(rules.Input{Manifests: inputs[i : i+1], Mode: rules.AsIs}).Findings; alone.Has(finding.BadInput) {
			return fmt.Errorf("%s: %w", file, alone.Err())
		}
	}
	return err
}

// ignoreRefusal drops a refusal, after which the release can still be reported on.
func ignoreRefusal(err error) error {
	if finding.ExitCode(err) == 1 {
		return nil
	}
	return err
}

// Printable is a report in each format.
type Printable interface {
	WriteText(*report.Page)
	WriteJSON(*report.Page) error
	WriteAnnotations(*report.Page)
}

// AddOutputFlag adds -o, and returns what writes a report in the format that it asks for.
func AddOutputFlag(flags *pflag.FlagSet) func(io.Writer, Printable) error {
	format := addChoice(flags, "output", "o", "print text, json, or annotations for github", "text", "json", "github")
	return func(out io.Writer, result Printable) error {
		page := report.NewPage(out)
		switch format.value {
		case "json":
			if err := result.WriteJSON(page); err != nil {
				return err
			}
		case "github":
			result.WriteAnnotations(page)
		default:
			result.WriteText(page)
		}
		_, err := page.WriteTo(out)
		return err
	}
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
