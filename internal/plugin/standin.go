package plugin

import (
	"os"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// reshapedCommands are the commands of Helm's that the plugin has too. Its status is another thing than Helm's.
var reshapedCommands = []string{"install", "upgrade", "template", "rollback", "test"}

// standInForHelm runs a command line that was meant for Helm.
func standInForHelm(standIn *helmcli.StandIn, words []string) error {
	command, rest := helmcli.CutCommand(words)
	if !slices.Contains(reshapedCommands, command) {
		return standIn.PassOn(words)
	}
	// helmfile turns a chart that it patches into a new chart, which comes here in its turn.
	// Reshaped now, it would get the settings twice.
	if args, _ := helmcli.ParseArgs(command, rest); args.Bool("help") || strings.HasSuffix(args.Value("output-dir"), "helmx.1.rendered") {
		return standIn.PassOn(words)
	}
	if err := os.Setenv("HELM_BIN", standIn.Path); err != nil {
		return err
	}
	return execute(append([]string{command}, rest...), false)
}
