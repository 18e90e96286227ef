package plugin

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

func newRollbackCommand() *cobra.Command {
	const short = "Roll a release back, with no downtime if a kind changes"
	return wrapping("rollback", &cobra.Command{
		Use:     "rollback NAME [REVISION]",
		Short:   short,
		Long:    short + "." + handoverHelp,
		Example: "  helm reshape rollback web",
	}, rollback)
}

func rollback(ctx context.Context, in *invocation) error {
	if err := in.expectArguments(1, 2, "NAME [REVISION]"); err != nil {
		return err
	}
	revision := 0
	if given := in.args.Positional[1:]; len(given) > 0 {
		var err error
		if revision, err = strconv.Atoi(given[0]); err != nil || revision < 0 {
			return fmt.Errorf("%q is not a revision; `helm history %s` lists them", given[0], in.args.Positional[0])
		}
	}
	release, err := in.releaseToHandOver()
	if err != nil {
		return err
	}
	return release.Rollback(ctx, in.args, revision)
}

func (in *invocation) prepareRollback(ctx context.Context, target *storage.Record) (err error) {
	if err := in.refuseChangedJobs(ctx, target); err != nil {
		return err
	}
	if manifest := []byte(target.Manifest); mayStopRolling(manifest) {
		_, err = in.dropRollingUpdates(ctx, manifest, in.appliesServerSide(target))
	}
	return err
}

// refuseChangedJobs stops a rollback that Kubernetes would reject half way, for a Job or a Pod that has been
// created again with other podDefaults.
func (in *invocation) refuseChangedJobs(ctx context.Context, target *storage.Record) error {
	reader, err := in.cluster()
	if err != nil {
		return err
	}
	var commands []string
	for _, w := range release.ReadWorkloads([]byte(target.Manifest), in.namespace).Workloads {
		if !w.HasImmutablePod() || !w.AppliedByHelm() || w.Name() == "" {
			continue
		}
		switch live, err := reader.Get(ctx, w.Object); {
		case err != nil && !apierrors.IsForbidden(err):
			return fmt.Errorf("reading %s from the cluster: %w", w, err)
		case live != nil && live.Annotation(release.PodDefaultsAnnotation) != w.Annotation(release.PodDefaultsAnnotation):
			commands = append(commands, fmt.Sprintf("kubectl delete --namespace %s %s", w.Namespace(), strings.ToLower(w.String())))
		}
	}
	if commands == nil {
		return nil
	}
	return fmt.Errorf("revision %d gives a Job or a Pod other podDefaults than it has now, and its pod cannot change; delete it and roll back again, which runs it anew:\n  %s",
		target.Revision, strings.Join(commands, "\n  "))
}
