package handover

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/applyconfigurations/coordination/v1"
	meta "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// A run renews a Lease, by which the next one tells a handover that is under way from one that was killed.
// For a user who may not write Leases, the newer run takes over and the older one stops.
const (
	renewEvery = time.Second
	deadAfter  = 5 * time.Second
)

func (r *Release) leaseName() string { return "helm-reshape-" + r.Name }

// holdLease renews the Lease until release is called. The old workload owns it, so it goes with that.
func (r *Release) holdLease(ctx context.Context, old *workload) (release func()) {
	leases := r.Client.CoordinationV1().Leases(old.Namespace)
	owner := meta.OwnerReference().WithAPIVersion(old.APIVersion).WithKind(old.Kind).WithName(old.Name).WithUID(old.UID)
	renew := func() {
		lease := coordination.Lease(r.leaseName(), old.Namespace).WithOwnerReferences(owner).
			WithSpec(coordination.LeaseSpec().WithRenewTime(metav1.NowMicro()))
		_, _ = leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: ownManager, Force: true})
	}
	renew()
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(renewEvery):
				renew()
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		_ = leases.Delete(ctx, r.leaseName(), metav1.DeleteOptions{})
	}
}

// checkAbandoned fails if another run is still at work on an unfinished handover. It looks for a change
// in the Lease, since two machines' clocks need not agree.
func (r *Release) checkAbandoned(ctx context.Context, unfinished []*release.Workload) error {
	namespaces := map[string]bool{}
	for _, old := range unfinished {
		namespaces[old.Namespace()] = true
	}
	for namespace := range namespaces {
		first := ""
		for start := time.Now(); time.Since(start) < deadAfter; time.Sleep(renewEvery / 2) {
			lease, err := r.Client.CoordinationV1().Leases(namespace).Get(ctx, r.leaseName(), metav1.GetOptions{})
			if first == "" && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) {
				break
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			if first != "" && first != lease.ResourceVersion {
				return fmt.Errorf("another `helm reshape` is handing release %s over; wait for it to end", r.Name)
			}
			first = lease.ResourceVersion
		}
	}
	return nil
}

// cleanupContext is a context for cleaning up, which outlives an interrupt but not for long.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
