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
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// A Review is a command that reports on manifests. The plugin runs it on a chart's.
type Review struct {
	About string
	// Flags are its own, beside those for settings.
	Flags *pflag.FlagSet
	// Run writes the report, or nothing if settings or input are bad.
	Run func(input rules.Input, out io.Writer) error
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
		if !slices.ContainsFunc(inputs, func(input []byte) bool { return len(bytes.Trim(yamldoc.ToUTF8(input), "\ufeff \t\r\n")) > 0 }) {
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
