package plugin

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/plugin/guard"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

func newGuardCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "guard",
		Short:   "Print the policy that stops a plain upgrade of a converted release",
		Example: "  helm reshape guard | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), guard.Manifests)
			return err
		},
	}
}

// wantsGuard is true by default where a plain upgrade would change a kind. A carrier stops such an upgrade by itself.
func wantsGuard(result rules.Result) bool {
	if setting := result.Settings.Guard(); setting != nil {
		return *setting
	}
	return !result.Settings.HasCarrier() && slices.ContainsFunc(result.Release.Workloads, (*release.Workload).Converted)
}

// updateGuard follows an install or an upgrade that succeeded. The release stands either way, so a failure is only a warning.
func (r *rendering) updateGuard() {
	wanted := wantsGuard(r.result)
	if !wanted && r.previous == nil {
		return
	}
	if err := r.setGuard(wanted); err != nil && wanted {
		fmt.Fprintf(r.stderr, "warning: the release is not guarded against a plain `helm upgrade`: %v\n", err)
	} else if err != nil {
		fmt.Fprintf(r.stderr, "warning: the release may still be guarded against a plain `helm upgrade`: %v\n", err)
	}
}

func (r *rendering) setGuard(wanted bool) error {
	store, last, err := r.newestRevision()
	if err != nil || last.Status != storage.Deployed {
		return err
	}
	first := wanted && !last.Guarded()
	if first && !r.helm.KeepsLabels(r.ctx) {
		return errors.New("that needs Helm 3.13")
	}
	if wanted != last.Guarded() {
		last.SetGuarded(wanted)
		if err := store.Update(r.ctx, last); err != nil {
			return err
		}
	}
	if !wanted || guard.Denies(r.ctx, store, last) {
		return nil
	}
	noPolicy := errors.New("an administrator can mend that with `helm reshape guard | kubectl apply -f -`")
	if !first { // Someone has removed the policy, or could not create it.
		return noPolicy
	}
	reader, _ := r.cluster() // The store came from it.
	switch err := guard.Install(r.ctx, reader.Client, store, last); {
	case apierrors.IsForbidden(err):
		return noPolicy
	case apierrors.IsNotFound(err):
		return errors.New("that needs Kubernetes 1.30")
	case err != nil:
		return err
	}
	fmt.Fprintf(r.stderr, "Created the ValidatingAdmissionPolicy %s, which stops a plain `helm upgrade` of a converted release.\n"+
		"To remove it: helm reshape guard | kubectl delete -f -\n", guard.Name)
	return nil
}
