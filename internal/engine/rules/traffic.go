package rules

import (
	"fmt"
	"slices"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

const policyByKind = "ByKind"

// trafficField is one field of a Service that settings reach.
type trafficField struct {
	key   string
	asked func(valuesschema.Service) string
	// fits reports whether the Service can have the field.
	fits func(release.Service) bool
	// dropsIfLocal reports whether Local loses the traffic of a node that has no pod.
	dropsIfLocal func(release.Service) bool
}

func always(release.Service) bool { return true }

var trafficFields = []trafficField{
	{"internalTrafficPolicy", func(s valuesschema.Service) string { return s.InternalTrafficPolicy }, always, always},
	{"externalTrafficPolicy", func(s valuesschema.Service) string { return s.ExternalTrafficPolicy }, release.Service.External, not(release.Service.HealthChecked)},
	{"trafficDistribution", func(s valuesschema.Service) string { return s.TrafficDistribution }, always, always},
}

// setTraffic applies the service settings, and takes Local off a Service whose pods are no longer on every node.
func setTraffic(p *Pass) {
	if !slices.ContainsFunc(p.editable, func(w *release.Workload) bool {
		return w.Settings.Service != valuesschema.Service{} || leavesNodes(w)
	}) {
		return
	}
	calledByAPIServer := sync.OnceValue(p.CalledByAPIServer)
	// These callers run on nodes, or in a control plane, that may have no pod.
	needsEveryPod := func(service release.Service) bool { return service.Headless() || calledByAPIServer()(service) }
	servicesOf := map[*release.Workload][]release.Service{}
	for _, service := range p.Services() {
		backends := filter(slices.Collect(p.Select(service.Scope())), func(w *release.Workload) bool { return w.Kind.KeepsPods() })
		for _, w := range backends {
			servicesOf[w] = append(servicesOf[w], service)
		}
		for _, field := range trafficFields {
			if !field.fits(service) {
				continue
			}
			value, cause := p.wantedTraffic(service, field, backends)
			if value == release.LocalTraffic && cause.Settings.Service.Name == "" && field.dropsIfLocal(service) && needsEveryPod(service) {
				continue
			}
			if value != "" && service.Spec().Set(field.key, value) {
				p.reportOn(&finding.TrafficSet, service.Object, "spec."+field.key, cause, value)
			}
		}
	}
	for _, w := range p.editable {
		p.checkServiceSettingUsed(w, servicesOf[w], needsEveryPod)
	}
}

// leavesNodes reports whether nodes that had a pod may lack one, for good or during a handover.
func leavesNodes(w *release.Workload) bool {
	return isEditable(w) && (w.Converted() && w.Rendered.PerNode || w.Settings.HandoverFrom != "")
}

func picks(w *release.Workload, service release.Service) bool {
	return isEditable(w) && (w.Settings.Service.Name == "" || settings.MatchGlob(w.Settings.Service.Name, service.Name()))
}

// wantedTraffic returns the value for a field, or "" to leave it, and the workload that calls for it.
func (p *Pass) wantedTraffic(service release.Service, field trafficField, backends []*release.Workload) (value string, cause *release.Workload) {
	var decided settings.Origin
	everyNode := !slices.ContainsFunc(backends, func(w *release.Workload) bool { return !w.Kind.PerNode })
	for _, w := range backends {
		if !picks(w, service) || field.asked(w.Settings.Service) == "" {
			continue
		}
		asked := field.asked(w.Settings.Service)
		if asked == policyByKind && everyNode {
			asked = release.LocalTraffic
		} else if asked == policyByKind {
			asked = release.ClusterTraffic
		}
		switch origin, _ := w.Settings.Origin("service"); {
		case cause == nil || origin.Aimed() && !decided.Aimed():
			value, cause, decided = asked, w, origin
		case asked != value && origin.Aimed() == decided.Aimed():
			p.fault(origin.Below(field.key), fmt.Sprintf("is %s, but %s has %s, and both are behind %s", asked, cause, value, service), "give both the same value")
		}
	}
	if !field.dropsIfLocal(service) || value != release.LocalTraffic && (value != "" || service.Spec().Get(field.key).Text() != release.LocalTraffic) {
		return value, cause
	}
	for _, w := range backends {
		if leavesNodes(w) && (value == "" || w.Settings.HandoverFrom != "") {
			return release.ClusterTraffic, w
		}
	}
	return value, cause
}

func (p *Pass) checkServiceSettingUsed(w *release.Workload, services []release.Service, needsEveryPod func(release.Service) bool) {
	origin, given := w.Settings.Origin("service")
	if !given {
		return
	}
	var names []string
	for _, service := range services {
		names = append(names, service.Name())
	}
	picked := filter(services, func(service release.Service) bool { return picks(w, service) })
	fits := func(field trafficField) bool {
		return field.asked(w.Settings.Service) != "" && slices.ContainsFunc(picked, field.fits)
	}
	switch {
	case len(services) == 0:
		p.decline(origin, "no Service of the release selects "+w.String(), "remove it, or enable the chart's Service")
	case len(picked) == 0:
		p.decline(origin, "its name matches no Service of "+w.String(), spelling.Suggest(w.Settings.Service.Name, names))
	case !slices.ContainsFunc(trafficFields, fits) && w.Settings.Service.ExternalTrafficPolicy != "":
		p.decline(origin, "no Service of "+w.String()+" is reachable from outside", "remove externalTrafficPolicy, or make the Service a NodePort or a LoadBalancer")
	case w.Settings.Service == valuesschema.Service{InternalTrafficPolicy: release.LocalTraffic} && !slices.ContainsFunc(picked, not(needsEveryPod)):
		p.decline(origin, "each Service of "+w.String()+" is headless or called by the API server, and so is not made Local",
			"remove it, or insist with "+origin.Below("name").String()+"="+slices.Min(names))
	default:
		p.take(origin)
	}
}
