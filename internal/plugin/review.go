package plugin

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/helm-reshape/helm-reshape/internal/cli"
)

func newExplainCommand() *cobra.Command {
	explain := cli.NewExplain()
	return reviewing("template", explain.About, explain.Flags, &cobra.Command{
		Use:     "explain NAME CHART",
		Short:   "Show what will change in a chart, and why",
		Example: "  helm reshape explain web ./chart --set reshape.kind=DaemonSet --diff",
	}, withChart(onTemplate(explain)))
}

// reviewError is whatever kept a review from reporting. Its exit status must differ from that of a finding.
type reviewError struct{ error }

func (e reviewError) Unwrap() error { return e.error }

// onTemplate runs a review on what `helm template` renders, which has the hooks under either Helm.
func onTemplate(review cli.Review) func(*rendering) error {
	return func(r *rendering) error {
		if partial := r.args.Only("show-only", "output-dir").Flags; len(partial) > 0 {
			return fmt.Errorf("--%s: this command needs the whole release, and writes no manifests", partial[0].Name)
		}
		manifests, err := r.renderChart()
		if err != nil {
			return err
		}
		input, err := r.input(manifests, !r.args.Bool("no-hooks") && !r.args.Bool("skip-tests"))
		if err != nil {
			return err
		}
		r.warn(unreadSettings(r.values.Tree, manifests))
		return review.Run(input, r.stdout)
	}
}

// reviewing makes cmd a command that only reads, with flags of its own beside those of a Helm command.
func reviewing(helmCommand, about string, flags *pflag.FlagSet, cmd *cobra.Command, run func(context.Context, *invocation) error) *cobra.Command {
	cmd.Long = about + "\n\nIts own flags:\n" + flags.FlagUsagesWrapped(80)
	wrapping(helmCommand, cmd, run)
	withHelmsWords := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		own, helms := splitWords(flags, words)
		err := flags.Parse(own)
		if err == nil {
			err = withHelmsWords(cmd, helms)
		}
		if err != nil {
			return reviewError{err}
		}
		return nil
	}
	return cmd
}

// splitWords parts a command line into the words of flags, and the rest.
func splitWords(flags *pflag.FlagSet, words []string) (own, rest []string) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		var flag *pflag.Flag
		hasValue := false
		switch {
		case word == "--":
			return own, append(rest, words[i:]...)
		case strings.HasPrefix(word, "--"):
			var name string
			name, _, hasValue = strings.Cut(word[2:], "=")
			flag = flags.Lookup(name)
		case len(word) > 1 && word[0] == '-':
			flag, hasValue = flags.ShorthandLookup(word[1:2]), len(word) > 2
		}
		if flag == nil {
			rest = append(rest, word)
			continue
		}
		own = append(own, word)
		if !hasValue && flag.NoOptDefVal == "" && i+1 < len(words) {
			i++
			own = append(own, words[i])
		}
	}
	return own, rest
}
