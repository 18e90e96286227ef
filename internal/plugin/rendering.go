package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmvalues"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// rendering is an invocation that renders a chart, with its inputs read. Its
// args can be given to Helm any number of times.
type rendering struct {
	*invocation
	ctx     context.Context // the command's, since Helm calls postRender without one
	request *helmvalues.Request
	values  settings.Values
	// previous is the revision that an upgrade starts from, or nil.
	previous *storage.Record
	// hooksUnreachable is true where Helm 3 will run the hooks, as the chart rendered them.
	hooksUnreachable bool
	// hiddenHooks is nil unless Helm 3 has rendered them already.
	hiddenHooks []byte
	// reshaped is the last result of postRender, and nil after a failure.
	reshaped []byte
	result   rules.Result
}

// withChart reads the chart and the values that the arguments name, then calls run.
func withChart(run func(*rendering) error) func(context.Context, *invocation) error {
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

		r := &rendering{invocation: in, ctx: ctx, request: request, hooksUnreachable: in.helm.Major == 3}
		if err := r.readValues(); err != nil {
			return err
		}
		if err = run(r); err == nil && r.reshaped != nil && !in.args.DryRun() {
			summarize(in.stderr, r.result)
			r.updateGuard()
		}
		return err
	}
}

// readValues gives the post-renderer the values that Helm will use, which in an upgrade
// depend on the revision that it starts from.
func (r *rendering) readValues() (err error) {
	if r.previous, err = r.previousRevision(r.ctx); err == nil {
		r.values.Tree, err = r.request.Values(r.previous)
	}
	return err
}

// dropOwnPostRenderer keeps the post-renderer from running twice, the first time
// without the release's values.
func (in *invocation) dropOwnPostRenderer() error {
	if strings.TrimSuffix(filepath.Base(in.args.Value("post-renderer")), ".exe") != helmcli.PostRendererName {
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
	if in.args.Bool("install") { // After an uninstall, Helm then installs afresh.
		revisions, err := releases.LastAndCurrent(ctx, in.args.Positional[0])
		if len(revisions) == 0 {
			return nil, err
		}
		return revisions[len(revisions)-1], nil
	}
	previous, err := releases.Current(ctx, in.args.Positional[0])
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil // Helm says that it is missing.
	}
	return previous, err
}

// renderChart runs `helm template` with no post-renderer of ours.
func (r *rendering) renderChart() ([]byte, error) {
	manifests, err := r.helm.Output(r.ctx, helmcli.Call{Args: r.args, Stdin: r.stdin, Stderr: r.stderr})
	if err != nil {
		return nil, fmt.Errorf("the chart was not rendered: %w", err)
	}
	return manifests, nil
}

// postRender is Helm's post-renderer.
func (r *rendering) postRender(manifests []byte) ([]byte, error) {
	if r.helm.Major == 4 {
		manifests = r.restoreBlockScalars(manifests)
	}
	return r.reshape(manifests, r.helm.Major == 4)
}

// reshape runs the rules, and prints the warnings that Helm would swallow.
func (r *rendering) reshape(manifests []byte, hasHooks bool) ([]byte, error) {
	r.reshaped = nil
	input, err := r.input(manifests, hasHooks)
	if err != nil {
		return nil, err
	}
	result := rules.Run(input)
	if err := result.Findings.Err(); err != nil {
		return nil, err
	}
	r.result = result
	r.warn(append(result.Findings, unreadSettings(r.values.Tree, manifests)...))
	if r.reshaped = result.Release.Bytes(0); r.args.Command == "upgrade" {
		r.reshaped, err = r.prepareUpgrade(r.ctx, r.reshaped)
	}
	return r.reshaped, err
}

// newestRevision returns the one that the command has stored. Where Helm generated the name, it goes by the objects.
func (r *rendering) newestRevision() (*storage.Store, *storage.Record, error) {
	releases, err := r.releases()
	if err != nil {
		return nil, nil, err
	}
	if named := len(r.args.Positional) == 2; named {
		revision, err := releases.Last(r.ctx, r.args.Positional[0])
		return releases, revision, err
	}
	revisions, err := releases.FirstRevisions(r.ctx)
	names := func(manifests []byte) (names []string) {
		for _, o := range release.ReadStored(manifests, r.namespace).Regular() {
			names = append(names, o.String())
		}
		return slices.Sorted(slices.Values(names))
	}
	wanted := names(r.reshaped)
	if i := slices.IndexFunc(revisions, func(revision *storage.Record) bool { return slices.Equal(names([]byte(revision.Manifest)), wanted) }); i >= 0 {
		return releases, revisions[i], nil
	}
	return nil, nil, cmp.Or(err, storage.ErrNotFound)
}
