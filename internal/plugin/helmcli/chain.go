package helmcli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
)

// afterUsersPostRenderer puts the --post-renderer that the user gave in front of
// call.PostRender. Theirs was written for the chart's own output, and ours must
// see the release as it will be applied.
func (h Helm) afterUsersPostRenderer(ctx context.Context, call Call) (PostRender, error) {
	name := call.Args.Value("post-renderer")
	if name == "" {
		return call.PostRender, nil
	}
	if h.Major == 4 && len(call.Args.Only("post-renderer").Flags) > 1 { // Helm 3 takes the last.
		return nil, errors.New("cannot specify --post-renderer flag more than once")
	}
	if _, err := h.postRendererCommand(ctx, name); err != nil {
		return nil, fmt.Errorf("--post-renderer %s: %w", name, err)
	}
	return func(manifests []byte) ([]byte, error) {
		output, err := h.runPostRenderer(ctx, name, call, manifests)
		if err != nil {
			return nil, fmt.Errorf("--post-renderer %s: %w", name, err)
		}
		return call.PostRender(output)
	}, nil
}

func (h Helm) postRendererCommand(ctx context.Context, name string) (*exec.Cmd, error) {
	if h.Major == 4 {
		return pluginCommand(ctx, name)
	}
	path, err := exec.LookPath(name)
	return exec.CommandContext(ctx, path), err
}

func (h Helm) runPostRenderer(ctx context.Context, name string, call Call, manifests []byte) ([]byte, error) {
	cmd, err := h.postRendererCommand(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, flag := range call.Args.Only("post-renderer-args").Flags {
		cmd.Args = append(cmd.Args, flag.Value)
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(manifests), &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	// Taken at its word, it would have Helm delete the whole release.
	if len(bytes.TrimSpace(output)) == 0 && len(bytes.TrimSpace(manifests)) > 0 {
		return nil, errors.New("it produced empty output")
	}
	return output, nil
}
