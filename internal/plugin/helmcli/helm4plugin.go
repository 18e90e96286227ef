package helmcli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/yaml"
)

const postRendererType = "postrenderer/v1"

// pluginManifest is the part of a Helm 4 plugin.yaml that matters here.
type pluginManifest struct {
	APIVersion    string `json:"apiVersion"`
	Type          string `json:"type"`
	Name          string `json:"name"`
	Version       string `json:"version"`
	Runtime       string `json:"runtime"`
	RuntimeConfig struct {
		PlatformCommand []platformCommand `json:"platformCommand"`
	} `json:"runtimeConfig"`
}

type platformCommand struct {
	OS      string   `json:"os,omitempty"`
	Arch    string   `json:"arch,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args,omitempty"`
}

// PostRendererPlugin is what Helm 4 needs in order to run a post-renderer.
type PostRendererPlugin struct {
	Name, Version string
	// Helm expands environment variables in Command and Args.
	Command string
	Args    []string
}

// Write creates dir and writes the plugin's manifest there.
func (p PostRendererPlugin) Write(dir string) error {
	manifest := pluginManifest{APIVersion: "v1", Type: postRendererType, Name: p.Name, Version: p.Version, Runtime: "subprocess"}
	manifest.RuntimeConfig.PlatformCommand = []platformCommand{{Command: p.Command, Args: p.Args}}
	data, err := yaml.Marshal(manifest)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "plugin.yaml"), data, 0o644)
}

// findPostRendererPlugin searches Helm's plugin folders as Helm 4 does, passing
// over what it cannot read.
func findPostRendererPlugin(name string) (manifest pluginManifest, dir string, err error) {
	for _, plugins := range filepath.SplitList(pluginFolders()) {
		entries, _ := os.ReadDir(plugins)
		for _, entry := range entries {
			manifest, dir = pluginManifest{}, filepath.Join(plugins, entry.Name())
			data, err := os.ReadFile(filepath.Join(dir, "plugin.yaml"))
			if err == nil && yaml.Unmarshal(data, &manifest) == nil && manifest.Name == name && manifest.Type == postRendererType {
				return manifest, dir, nil
			}
		}
	}
	return pluginManifest{}, "", fmt.Errorf("Helm 4 takes the name of a %s plugin, and `helm plugin list` has none of this name", postRendererType)
}

// pluginCommand returns the command that Helm 4 would run for a post-renderer.
func pluginCommand(ctx context.Context, name string) (*exec.Cmd, error) {
	manifest, dir, err := findPostRendererPlugin(name)
	if err != nil {
		return nil, err
	}
	if manifest.Runtime != "subprocess" {
		return nil, fmt.Errorf("only Helm can run a plugin whose runtime is %s, so it cannot be chained", manifest.Runtime)
	}
	chosen, found := forThisPlatform(manifest.RuntimeConfig.PlatformCommand)
	if !found {
		return nil, fmt.Errorf("the plugin has no command for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	own := map[string]string{"HELM_PLUGIN_NAME": name, "HELM_PLUGIN_DIR": dir}
	words := append(strings.Split(chosen.Command, " "), chosen.Args...)
	for i, word := range words {
		words[i] = os.Expand(word, func(variable string) string {
			if value, isOwn := own[variable]; isOwn {
				return value
			}
			return os.Getenv(variable)
		})
	}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = os.Environ()
	for variable, value := range own {
		cmd.Env = append(cmd.Env, variable+"="+value)
	}
	return cmd, nil
}

// forThisPlatform picks the first of the commands that fit most closely.
func forThisPlatform(commands []platformCommand) (platformCommand, bool) {
	for _, want := range []platformCommand{{OS: runtime.GOOS, Arch: runtime.GOARCH}, {OS: runtime.GOOS}, {}} {
		for _, command := range commands {
			if strings.EqualFold(command.OS, want.OS) && strings.EqualFold(command.Arch, want.Arch) {
				return command, true
			}
		}
	}
	return platformCommand{}, false
}
