package plugin

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// completeAs asks Helm how it would complete the same words for its own
// command, which covers its flags, releases, charts and versions.
func completeAs(helmCommand string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, words []string, partial string) ([]cobra.Completion, cobra.ShellCompDirective) {
		helm, err := helmcli.Caller()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		request := slices.Concat([]string{cobra.ShellCompRequestCmd, helmCommand}, words, []string{partial})
		output, err := exec.CommandContext(cmd.Context(), helm.Path, request...).Output()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		// The last line is a colon and the directive.
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		directive, err := strconv.Atoi(strings.TrimPrefix(lines[len(lines)-1], ":"))
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return lines[:len(lines)-1], cobra.ShellCompDirective(directive)
	}
}
