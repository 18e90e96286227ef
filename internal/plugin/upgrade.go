package plugin

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/helm-reshape/helm-reshape/internal/plugin/handover"
	"github.com/helm-reshape/helm-reshape/internal/report"
)

const handoverHelp = `

When a workload changes kind, its old pods serve until the new ones are ready.
If they are not ready within --timeout, or without that flag make no progress
for 5 minutes, the release goes back. If the command is interrupted, run it again.

  --` + handover.AllowDowntimeFlag + `   stop a workload's only pod if the new one needs its place
  --` + handover.NoHandoverFlag + `      switch as Helm does, deleting the old workload at once`

func newUpgradeCommand() *cobra.Command {
	const short = "Upgrade a release, reshaped"
	return wrapping("upgrade", &cobra.Command{
		Use:     "upgrade NAME CHART",
		Short:   short,
		Long:    short + "." + handoverHelp,
		Example: "  helm reshape upgrade web ./chart --reuse-values --set reshape.kind=Deployment",
	}, withChart(upgrade))
}

func upgrade(r *rendering) error {
	release, err := r.releaseToHandOver()
	if err != nil {
		return err
	}
	err = release.Upgrade(r.ctx, r.args, func(manifests []byte) ([]byte, error) {
		if err := r.readValues(); err != nil { // Taking a handover over changes the revision that they come from.
			return nil, err
		}
		reshaped, err := r.postRender(manifests)
		if err == nil && r.args.DryRun() {
			page := report.NewPage(r.stderr)
			r.compare(string(reshaped), nil).WriteSummary(page)
			_, err = page.WriteTo(r.stderr)
		}
		return reshaped, err
	})
	if !errors.Is(err, handover.ErrUnfinished) && !errors.Is(err, handover.ErrOtherCommand) {
		r.isolateHiddenTests()
	}
	return err
}

// releaseToHandOver returns the release that the first argument names.
func (in *invocation) releaseToHandOver() (*handover.Release, error) {
	store, err := in.releases()
	if err != nil {
		return nil, err
	}
	reader, err := in.cluster()
	return &handover.Release{Reader: reader, Helm: in.helm, Store: store, Stdin: in.stdin, Stdout: in.stdout, Stderr: in.stderr, BeforeRollback: in.prepareRollback}, err
}
