package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// readForPolicy adds to the input the running objects that a policy must not disturb: Jobs and Pods, which
// cannot change, the workloads whose count minReplicas would set, and what podDefaults bear on.
func (r *rendering) readForPolicy(input *rules.Input, first rules.Result) error {
	reader, err := r.cluster()
	if err != nil {
		return err
	}
	if first.Settings.HasPodDefaults() {
		if input.Live, err = r.readAround(r.ctx, slices.Concat(first.Release.Workloads, first.Release.Hooks), serviceAccounts, autoscalers); err != nil {
			return err
		}
		// The chart's own autoscalers count as it renders them now.
		input.Live = slices.DeleteFunc(input.Live, func(o *release.Object) bool {
			return o.Kind() != "ServiceAccount" && o.BelongsTo(reader.Name, reader.Namespace)
		})
	}
	raised := map[string]bool{}
	for _, f := range first.Findings {
		raised[f.Object] = raised[f.Object] || f.ID == finding.ReplicasRaised.ID
	}
	input.JobsKnown = true
	for _, w := range first.Release.Workloads {
		if !w.HasImmutablePod() && !raised[w.String()] || !w.AppliedByHelm() || w.Name() == "" {
			continue
		}
		live, err := reader.ClusterResource(w.Object).Namespace(input.Cluster.NamespaceOf(w.Object)).Get(r.ctx, w.Name(), metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			input.JobsKnown = false
		case err != nil:
			return fmt.Errorf("reading %s from the cluster: %w", w, err)
		default:
			input.Cluster.Workloads = append(input.Cluster.Workloads, release.Live(yamldoc.From(live.Object)))
		}
	}
	return nil
}

var (
	serviceAccounts = schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"}
	autoscalers     = schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"}
)

// readAround lists resources in the workloads' namespaces. What the user may not list stays unknown.
func (in *invocation) readAround(ctx context.Context, workloads []*release.Workload, resources ...schema.GroupVersionResource) (objects []*release.Object, err error) {
	reader, err := in.cluster()
	if err != nil {
		return nil, err
	}
	namespaces := map[string]bool{}
	for _, w := range workloads {
		namespaces[cmp.Or(w.Namespace(), in.namespace)] = true
	}
	for namespace := range namespaces {
		for _, resource := range resources {
			list, err := reader.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
			}
			for _, live := range list.Items {
				objects = append(objects, &release.Object{Node: yamldoc.From(live.Object)})
			}
		}
	}
	return objects, nil
}

// editHooks is rules.IsolateHooks with the cluster's ServiceAccounts, which it reads only if a hook gets podDefaults.
func (in *invocation) editHooks(ctx context.Context, manifest string, hooks []string, values settings.Values) (edited []string, findings finding.List, err error) {
	input := rules.Input{Values: values, Cluster: &release.Cluster{Namespace: in.namespace}}
	if edited, findings = input.IsolateHooks(manifest, hooks); findings.Has(finding.PodDefaulted) && in.helm.UsesCluster(in.args) {
		input.Live, err = in.readAround(ctx, release.ReadWorkloads(withHooks("", hooks), in.namespace).Hooks, serviceAccounts)
		edited, findings = input.IsolateHooks(manifest, hooks)
	}
	return edited, findings, err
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
		live, err := reader.Resource(w.Object).Get(ctx, w.Name(), metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		case err != nil:
			return fmt.Errorf("reading %s from the cluster: %w", w, err)
		case live.GetAnnotations()[release.PodDefaultsAnnotation] != w.Annotation(release.PodDefaultsAnnotation):
			commands = append(commands, fmt.Sprintf("kubectl delete --namespace %s %s", w.Namespace(), strings.ToLower(w.String())))
		}
	}
	if commands == nil {
		return nil
	}
	return fmt.Errorf("revision %d gives a Job or a Pod other podDefaults than it has now, and its pod cannot change; delete it and roll back again, which runs it anew:\n  %s",
		target.Revision, strings.Join(commands, "\n  "))
}
