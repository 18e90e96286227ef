package plugin

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmvalues"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
	"github.com/helm-reshape/helm-reshape/postrender"
)

// rendering is an invocation that renders a chart, with its inputs read. Its
// args can be given to Helm any number of times.
type rendering struct {
	*invocation
	request  *helmvalues.Request
	renderer postrender.Renderer
}

// withChart reads the chart and the values that the arguments name, then calls run.
func withChart(run func(context.Context, *rendering) error) func(context.Context, *invocation) error {
	return func(ctx context.Context, in *invocation) error {
		least := 1
		if in.args.Command == "upgrade" {
			least = 2
		}
		if err := in.expectArguments(least, 2, "NAME CHART"); err != nil {
			return err
		}
		if err := in.dropOwnPostRenderer(); err != nil {
			return err
		}
		request, err := helmvalues.Read(ctx, in.helm, in.args, in.stdin, in.stderr)
		if err != nil {
			return err
		}
		defer request.Close()
		in.args = request.Args

		r := &rendering{invocation: in, request: request}
		if err := r.readValues(ctx); err != nil {
			return err
		}
		if in.usesCluster() {
			r.renderer.LiveSelector = func(namespace, name string) (map[string]string, error) {
				return in.liveSelector(ctx, namespace, name)
			}
			r.renderer.OtherBudgets = func(namespace string) ([]byte, error) { return in.otherBudgets(ctx, namespace) }
		}
		return run(ctx, r)
	}
}

// readValues gives the filter the values that Helm will use, which in an upgrade
// depend on the revision that it starts from.
func (r *rendering) readValues(ctx context.Context) error {
	previous, err := r.previousRevision(ctx)
	if err == nil {
		r.renderer.Values, err = r.request.Values(previous)
	}
	return err
}

// dropOwnPostRenderer keeps the filter from running twice, the first time
// without the release's values.
func (in *invocation) dropOwnPostRenderer() error {
	if strings.TrimSuffix(filepath.Base(in.args.Value("post-renderer")), ".exe") != filterName {
		return nil
	}
	if _, hasArguments := in.args.Lookup("post-renderer-args"); hasArguments {
		return errors.New("`helm reshape` runs helm-reshape itself: drop --post-renderer and --post-renderer-args, and give the settings to Helm, as in --set reshape.kind=DaemonSet")
	}
	in.args = in.args.Without("post-renderer")
	return nil
}

func (in *invocation) previousRevision(ctx context.Context) (*storage.Record, error) {
	if in.args.Command != "upgrade" {
		return nil, nil
	}
	releases, err := in.releases()
	if err != nil {
		return nil, err
	}
	previous, err := releases.Current(ctx, in.args.Positional[0])
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil // Helm installs it, or says that it is missing.
	}
	return previous, err
}

// usesCluster reports whether Helm itself will talk to a cluster.
func (in *invocation) usesCluster() bool {
	return !in.args.DryRun() || in.args.Command == "upgrade" || in.args.Value("dry-run") == "server"
}

// postRender runs the filter, and prints the warnings that Helm would swallow.
func (r *rendering) postRender(manifests []byte) ([]byte, error) {
	result, err := r.renderer.Render(manifests)
	if err != nil {
		return nil, err
	}
	r.warn(append(result.Findings, unreadSettings(r.renderer.Values, manifests)...))
	return result.Bytes(), nil
}

// deploy runs Helm's install or upgrade through the filter.
func (r *rendering) deploy(ctx context.Context) error {
	var manifest []byte
	rendered := false
	err := r.runHelm(ctx, r.args, func(manifests []byte) (_ []byte, err error) {
		manifest, err = r.postRender(manifests)
		rendered = err == nil
		return manifest, err
	})
	if rendered && ctx.Err() == nil {
		r.isolateHiddenTests(ctx, manifest)
	}
	return err
}
