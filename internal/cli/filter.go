package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/krm"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

func filterUsage() string {
	text := `Reshape a Helm release: switch workload kinds, add PDBs and anti-affinity,
and isolate test pods. Manifests come on stdin and leave on stdout.
Given a ResourceList, it is a KRM function for kustomize and kpt.

Usage:
  helm install NAME CHART --post-renderer helm-reshape \
    --post-renderer-args --set=reshape.kind=DaemonSet
  helm template NAME CHART | helm-reshape [flags]
  helm-reshape COMMAND [--help]

Commands:
`
	for _, c := range commands {
		text += fmt.Sprintf("  %-8s %s\n", c.name, c.summary)
	}
	return text
}

// filter is the post-renderer. It writes nothing until the whole result is known.
func filter(args []string, streams Streams) error {
	flags, arguments := newFlags(filterUsage, streams)
	const helm4Flag = "refusal-on-stdout"
	flags.Bool(helm4Flag, false, "print a failure as a document that Helm 4 rejects and shows, since it hides stderr")
	// Looked for apart, so that it holds for a mistake in the other flags too.
	forHelm4 := slices.Contains(args, "--"+helm4Flag)

	pieces, err := reshape(flags, arguments, args, streams)
	if forHelm4 && !errors.Is(err, pflag.ErrHelp) {
		pieces, err = helm4Output(pieces, err), nil
	}
	if err != nil && pieces == nil {
		return err
	}
	return cmp.Or(writeWhole(streams.Out, pieces), err)
}

func writeWhole(to io.Writer, pieces [][]byte) error {
	// A file never blocks, so it is better to finish than to leave half a release in it.
	if _, isFile := regularFileSize(to); isFile {
		signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	}
	out := bufio.NewWriterSize(to, 64<<10)
	for _, piece := range pieces {
		_, _ = out.Write(piece) // Flush returns the first error
	}
	return out.Flush()
}

// reshape returns output beside an error only for a ResourceList, whose results hold the error too.
func reshape(flags *pflag.FlagSet, arguments *arguments, args []string, streams Streams) ([][]byte, error) {
	if err := parseFlags(flags, args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, strayArgument(flags.Arg(0))
	}
	if slices.Contains(arguments.Files, "-") {
		return nil, errValuesOnStdin
	}
	manifests, err := readManifests(streams.In)
	if err != nil {
		return nil, err
	}
	if list := krm.Read(manifests); list != nil {
		findings := list.Reshape(arguments.input(manifests))
		return list.Pieces(), warnOrFail(findings, streams)
	}
	result := rules.Run(arguments.input(manifests))
	if err := warnOrFail(result.Findings, streams); err != nil {
		return nil, err
	}
	return result.Release.Pieces(0), nil
}

func warnOrFail(findings finding.List, streams Streams) error {
	if err := findings.Err(); err != nil {
		return err
	}
	for _, warning := range findings.Of(finding.Warning) {
		_, _ = fmt.Fprintln(streams.Err, warning)
	}
	return nil
}

func strayArgument(argument string) error {
	var names []string
	for _, c := range commands {
		names = append(names, c.name)
	}
	remedy := "manifests come on stdin, and settings after -f or --set"
	if spelling.Nearest(argument, names) != "" {
		remedy = spelling.Suggest(argument, names)
	}
	return fmt.Errorf("unexpected argument %q\n  %s", argument, remedy)
}

// helm4Output works around Helm 4, which shows no stderr and takes no empty
// output, but refuses and prints a document that is a plain string.
func helm4Output(pieces [][]byte, err error) [][]byte {
	if err == nil {
		if len(pieces) == 0 {
			return [][]byte{[]byte("# no objects\n")}
		}
		return pieces
	}
	return [][]byte{[]byte("|\n  " + strings.ReplaceAll(describe(err), "\n", "\n  ") + "\n")}
}
