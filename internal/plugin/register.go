package plugin

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// postRendererFolder is also named by the delete hooks. It cannot be called
// helm-reshape: Helm gives the main plugin's folder the name of the checkout.
const postRendererFolder = "reshape-post-renderer"

// newRegisterCommand is run by the install and update hooks.
func newRegisterCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "register",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if helmcli.CallerMajor() == 3 {
				return nil
			}
			pluginDir := os.Getenv("HELM_PLUGIN_DIR")
			if pluginDir == "" {
				return errors.New("only Helm can run this command")
			}
			plugins := filepath.Dir(pluginDir)
			if err := registerPostRenderer(filepath.Join(plugins, postRendererFolder)); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), `Added the post-renderer %s. Helm 3 cannot load a folder that holds it:
if you also use Helm 3 with %s, give one of the two its own HELM_DATA_HOME.
`, helmcli.PostRendererName, plugins)
			return err
		},
	}
}

// registerPostRenderer writes the plugin that Helm 4's --post-renderer needs; a
// plugin is either a command or a post-renderer. It holds a copy of the post-renderer,
// so that it works wherever the folder is moved or mounted.
func registerPostRenderer(dir string) error {
	source, err := helmcli.PostRendererPath()
	if err != nil {
		return err
	}
	executable, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	plugin := helmcli.PostRendererPlugin{
		Name: helmcli.PostRendererName, Version: cli.Version,
		Command: "$HELM_PLUGIN_DIR/" + filepath.Base(source),
		Args:    []string{"--refusal-on-stdout"}, // Helm 4 never shows a post-renderer's stderr.
	}
	if err = plugin.Write(dir); err == nil {
		err = os.WriteFile(filepath.Join(dir, filepath.Base(source)), executable, 0o755)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}
