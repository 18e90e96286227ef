package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/helm-reshape/helm-reshape/internal/plugin/handover"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// dryRelease is the revision that Helm would have stored.
type dryRelease struct {
	Manifest string
	Hooks    []struct{ Path, Manifest string }
}

func (d dryRelease) hooks() (manifests []string) {
	for _, hook := range d.Hooks {
		manifests = append(manifests, hook.Manifest)
	}
	return manifests
}

// hookStream returns the hooks as `helm template` prints them. It is never nil.
func (d dryRelease) hookStream() []byte {
	stream := []byte{}
	for _, hook := range d.Hooks {
		stream = fmt.Appendf(stream, "---\n# Source: %s\n%s\n", hook.Path, hook.Manifest)
	}
	return stream
}

// dryRun runs an install or an upgrade whose arguments ask for a dry run. stderr may be nil.
func (r *rendering) dryRun(args helmcli.Args, postRender helmcli.PostRender, stderr io.Writer) (stored dryRelease, err error) {
	args = args.Without("debug", handover.AllowDowntimeFlag, handover.NoHandoverFlag).With("output", "json")
	output, err := r.helm.Output(r.ctx, helmcli.Call{Args: args, PostRender: postRender, Stdin: r.stdin, Stderr: stderr})
	if err != nil {
		return stored, err
	}
	// Lines about dependencies or a download may come first.
	err = json.Unmarshal(output[bytes.LastIndex(output, []byte("\n{"))+1:], &stored)
	return stored, err
}

// asPreview spares Helm the download of the server's schemas, which is much of a dry run.
func asPreview(args helmcli.Args) helmcli.Args {
	return args.Without("dry-run", "hide-secret").With("dry-run", "server").With("disable-openapi-validation", "true")
}

// renderUnreshaped turns the command into a dry run, and returns what Helm gives a post-renderer, and the hooks that it keeps from it.
func (r *rendering) renderUnreshaped() (rendered []byte, stored dryRelease, err error) {
	r.args = asPreview(r.args)
	stored, err = r.dryRun(r.args, func(manifests []byte) ([]byte, error) {
		rendered = manifests
		return dropManifests(manifests)
	}, r.stderr)
	return rendered, stored, err
}

// dropManifests spares Helm the work on them.
func dropManifests([]byte) ([]byte, error) { return []byte("# Only the hooks are wanted.\n"), nil }

// renderHooks has Helm 3 render the hooks, which it keeps from a post-renderer, in a dry run of the same command.
// If that fails it returns nil, and the rules do as they would for the bare post-renderer.
func (r *rendering) renderHooks() []byte {
	args := r.args.Without("post-renderer", "post-renderer-args", "dependency-update", "no-hooks", "skip-tests", "show-only", "include-crds", "debug")
	if args.Command == "template" {
		output, err := r.helm.Output(r.ctx, helmcli.Call{Args: args, PostRender: dropManifests})
		if err != nil {
			return nil
		}
		return output
	}
	if !args.DryRun() {
		args = args.With("dry-run", "server")
	}
	stored, err := r.dryRun(args, dropManifests, nil)
	if err != nil {
		return nil
	}
	return stored.hookStream()
}
