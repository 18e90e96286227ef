package release

import (
	"iter"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// The fields of a Service's traffic policies, and their values.
const (
	InternalPolicy = "internalTrafficPolicy"
	ExternalPolicy = "externalTrafficPolicy"
	LocalTraffic   = "Local"
	ClusterTraffic = "Cluster"
)

// Service is a core Service.
type Service struct{ *Object }

// Services returns the release's Services that select pods.
func (r *Release) Services() []Service {
	var services []Service
	for _, o := range r.Objects("", "Service") {
		if o.Spec().Get("selector").Len() > 0 && o.Spec().Get("type").Text() != "ExternalName" {
			services = append(services, Service{o})
		}
	}
	return services
}

// Backends yields the workloads behind Services, each with its Service. It skips a Service that has an earlier one's selector.
func (r *Release) Backends(services []Service) iter.Seq2[Service, *Workload] {
	return func(yield func(Service, *Workload) bool) {
		seen := map[string]bool{}
		for _, service := range services {
			scope := service.Scope()
			if seen[scope.ID()] {
				continue
			}
			seen[scope.ID()] = true
			for w := range r.Select(scope) {
				if !yield(service, w) {
					return
				}
			}
		}
	}
}

func (s Service) Scope() Scope { return MapSelector(s.Spec().Get("selector")).In(s.Namespace()) }

func (s Service) Headless() bool {
	return s.Spec().Get("clusterIP").Text() == "None" || slices.Contains(s.Spec().Get("clusterIPs").Strings(), "None")
}

// External reports whether the Service is reachable from outside, and so can have an externalTrafficPolicy.
func (s Service) External() bool {
	kind := s.Spec().Get("type").Text()
	return kind == "NodePort" || kind == "LoadBalancer" || s.Spec().Get("externalIPs").Len() > 0
}

// DropsIfLocal reports whether Local in that field loses the traffic of a node that has no pod.
// A load balancer's health checks keep outside traffic away from such a node.
func (s Service) DropsIfLocal(field string) bool {
	return field == InternalPolicy || field == ExternalPolicy && s.External() && s.Spec().Get("type").Text() != "LoadBalancer"
}

func (s Service) IsLocal(field string) bool { return s.Spec().Get(field).Text() == LocalTraffic }

// CalledByAPIServer returns a test for the Services that a webhook or an APIService names.
func (r *Release) CalledByAPIServer() func(Service) bool {
	r.Parse(func(doc *yamldoc.Document) bool {
		kind := doc.Kind()
		return kind == "APIService" || kind == "ValidatingWebhookConfiguration" || kind == "MutatingWebhookConfiguration" ||
			kind == "CustomResourceDefinition" && doc.Mentions("lientConfig")
	})
	namespacesByName := map[string][]string{}
	add := func(service *yamldoc.Node) {
		name := service.Get("name").Text()
		namespacesByName[name] = append(namespacesByName[name], service.Get("namespace").Text())
	}
	for _, o := range r.Parsed() {
		switch group := o.Group(); {
		case o.Hook != "":
		case group == "apiregistration.k8s.io":
			add(o.Spec().Get("service"))
		case group == "apiextensions.k8s.io":
			add(o.Spec().Get("conversion", "webhook", "clientConfig", "service"))
		case group == "admissionregistration.k8s.io":
			for _, webhook := range o.Node.Get("webhooks").Items() {
				add(webhook.Get("clientConfig", "service"))
			}
		}
	}
	return func(s Service) bool {
		return slices.ContainsFunc(namespacesByName[s.Name()], func(namespace string) bool { return SameNamespace(namespace, s.Namespace()) })
	}
}
