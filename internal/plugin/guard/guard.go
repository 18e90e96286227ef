// Package guard keeps a plain `helm upgrade` off a reshaped release, with one admission policy for the
// cluster and a label on each release record. policy.yaml says how.
package guard

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// Manifests are the policy and its binding.
//
//go:embed policy.yaml
var Manifests string

// Name is that of both.
const Name = "helm-reshape-guard"

// Denies reports whether the cluster would refuse a plain upgrade from a labelled revision. It needs no right
// beyond Helm's own, as it only tries to store that upgrade's record, in a dry run.
func Denies(ctx context.Context, store *storage.Store, last *storage.Record) bool {
	err := store.TryPlainUpgrade(ctx, last)
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), Name)
}

// Install creates what is missing, and waits until the policy is in force.
func Install(ctx context.Context, client kubernetes.Interface, store *storage.Store, last *storage.Record) error {
	var policy admissionv1.ValidatingAdmissionPolicy
	var binding admissionv1.ValidatingAdmissionPolicyBinding
	first, second, _ := strings.Cut(Manifests, "\n---\n")
	if err := errors.Join(yaml.UnmarshalStrict([]byte(first), &policy), yaml.UnmarshalStrict([]byte(second), &binding)); err != nil {
		return err
	}
	admission := client.AdmissionregistrationV1()
	if _, err := admission.ValidatingAdmissionPolicies().Create(ctx, &policy, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if _, err := admission.ValidatingAdmissionPolicyBindings().Create(ctx, &binding, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, false, func(ctx context.Context) (bool, error) { return Denies(ctx, store, last), nil })
}

// Installed reports whether the policy and its binding exist, or returns nil if the user may not see that.
func Installed(ctx context.Context, client kubernetes.Interface) (*bool, error) {
	_, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, Name, metav1.GetOptions{})
	if err == nil {
		_, err = client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Get(ctx, Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsForbidden(err):
		return nil, nil
	case err == nil || apierrors.IsNotFound(err):
		return new(err == nil), nil
	}
	return nil, err
}
