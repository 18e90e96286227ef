package plugin

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/flux"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// guideRollout says what Flux will do to running pods, and refuses a change of kind that would stop them all.
func (f *fluxCommand) guideRollout(ctx context.Context, in *invocation, export *flux.Export) error {
	earlier, runs := f.runningExport(ctx)
	var handovers string
	for _, s := range export.Switches(earlier) {
		old, next := s.From+"/"+s.Name, s.To+"/"+s.Name
		switch s.Step {
		case flux.Abrupt:
			handovers += fmt.Sprintf("    %s: {kind: %s, handoverFrom: %s}\n", s.Name, s.To, s.From)
		case flux.Overlap:
			fmt.Fprintf(in.stderr, "Commit 1 of 2 runs %s beside %s. Push it, then remove handoverFrom and run this command again.\n", next, old)
		case flux.Retire:
			fmt.Fprintf(in.stderr, "Commit 2 of 2 deletes %s. Push it only once Flux has applied commit 1, and `kubectl rollout status %s` has returned.\n", old, strings.ToLower(next))
		}
	}
	if handovers != "" && !f.noHandover {
		advice := "Flux deletes a workload that changes its kind before any new pod is ready. Switch in two commits, the first with these settings:\n  workloads:\n" + handovers
		if runs {
			return errors.New(advice + "If the release does not run yet, or may be down, pass --no-handover")
		}
		fmt.Fprint(in.stderr, "warning: this export is for a first install. If the release already runs, "+advice)
	}
	if restarts := export.Restarts(earlier); len(restarts) > 0 {
		fmt.Fprintf(in.stderr, "If the release already runs, this export restarts the pods of %s.\n", spelling.List(restarts))
	}
	return nil
}

// runningExport takes a HelmRelease to run as it was last committed, since that is what Flux applies.
// Of one that git does not know, only an export shows that it may run.
func (f *fluxCommand) runningExport(ctx context.Context) (export []flux.PostRenderer, runs bool) {
	target, _ := filepath.EvalSymlinks(f.path) // git would show the link.
	file, _ := exec.CommandContext(ctx, "git", "-C", filepath.Dir(target), "show", "HEAD:./"+filepath.Base(target)).Output()
	if committed, found := flux.ExportIn(file, f.release.Metadata.Name); found {
		return committed, true
	}
	return f.release.Exported(), len(f.release.Exported()) > 0
}
