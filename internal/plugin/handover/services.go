package handover

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	localTraffic   = string(corev1.ServiceInternalTrafficPolicyLocal)
	clusterTraffic = string(corev1.ServiceInternalTrafficPolicyCluster)
)

// holdServices makes the pair's Services reach the pods of both workloads, from every node.
func (r *Release) holdServices(ctx context.Context, p *pair, leftovers []object, final *manifest) error {
	list, err := r.Client.CoreV1().Services(p.old.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	live := map[string]corev1.ServiceSpec{}
	for _, service := range list.Items {
		live[service.Name] = service.Spec
	}
	for _, service := range leftovers {
		if service.serves(p.old) {
			holdTrafficPolicy(service, live[service.name])
		}
	}
	for _, service := range final.objects {
		if !service.serves(p.new) {
			continue
		}
		before := live[service.name]
		holdTrafficPolicy(service, before)
		if !selects(before.Selector, p.old.podLabels()) {
			continue
		}
		if !service.serves(p.old) {
			selector, err := r.bridgingSelector(ctx, p, before.Selector, service.Get("spec", "selector").StringMap(), final)
			if err != nil {
				return err
			}
			service.Get("spec").Set("selector", map[string]string(selector))
		}
		if service.serves(p.new) {
			p.services = append(p.services, service.name)
		} else {
			p.unbridged = service.name
		}
	}
	return nil
}

// holdTrafficPolicy puts Local off until every node has its pod. An external policy that is Local already
// stays: load balancers then avoid nodes without a pod, and clients' addresses would be lost with it.
func holdTrafficPolicy(service object, live corev1.ServiceSpec) {
	spec := service.Get("spec")
	if spec.Get("internalTrafficPolicy").Text() == localTraffic {
		spec.Set("internalTrafficPolicy", clusterTraffic)
	}
	if spec.Get("externalTrafficPolicy").Text() == localTraffic && string(live.ExternalTrafficPolicy) == clusterTraffic {
		spec.Set("externalTrafficPolicy", clusterTraffic)
		spec.Delete("healthCheckNodePort")
	}
}

// bridgingSelector is for a Service whose selector changes with the kind. It returns the labels that both
// selectors share, or the old selector if those would send traffic to any other pod.
func (r *Release) bridgingSelector(ctx context.Context, p *pair, before, after labels.Set, final *manifest) (labels.Set, error) {
	shared := maps.Clone(before)
	maps.DeleteFunc(shared, func(key, value string) bool { return !after.Has(key) || after[key] != value })
	if len(shared) == 0 {
		return before, nil
	}
	isStranger := func(pod labels.Set) bool {
		return selects(shared, pod) && !selects(before, pod) && !selects(after, pod)
	}
	pods, err := r.Client.CoreV1().Pods(p.old.namespace).List(ctx, metav1.ListOptions{LabelSelector: shared.String()})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !hasEnded(&pod) && isStranger(pod.Labels) }) ||
		slices.ContainsFunc(final.objects, func(o object) bool { return isStranger(o.podLabels()) }) {
		return before, nil
	}
	return shared, nil
}
