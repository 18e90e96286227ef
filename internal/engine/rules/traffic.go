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

const (
	policyByKind    = "ByKind"
	distributionKey = "trafficDistribution"
)

func distributionSince(value string) int {
	if value == "PreferClose" {
		return release.SinceTrafficDistribution
	}
	return release.SincePreferSame
}

// trafficField is one field of a Service that settings reach.
type trafficField struct {
	key   string
	asked func(valuesschema.Service) string
}

// fits reports whether the Service can have the field.
func (f trafficField) fits(service release.Service) bool {
	return f.key != release.ExternalPolicy || service.External()
}

var trafficFields = []trafficField{
	{release.InternalPolicy, func(s valuesschema.Service) string { return s.InternalTrafficPolicy }},
	{release.ExternalPolicy, func(s valuesschema.Service) string { return s.ExternalTrafficPolicy }},
	{distributionKey, func(s valuesschema.Service) string { return s.TrafficDistribution }},
}

// setTraffic applies the service settings, and takes Local off a Service whose pods are no longer on every node.
func setTraffic(c *ruleContext) {
	if !slices.ContainsFunc(c.managed, func(w *release.Workload) bool {
		return w.Settings.Service != valuesschema.Service{} || wasDaemonSet(w)
	}) {
		return
	}
	calledByAPIServer := sync.OnceValue(c.release.CalledByAPIServer)
	// These callers run on nodes, or in a control plane, that may have no pod.
	mustStayCluster := func(service release.Service) bool { return service.Headless() || calledByAPIServer()(service) }
	groups, groupsOf := release.NewMemo[*serviceGroup](c.release), map[*release.Workload][]*serviceGroup{}
	for _, service := range c.release.Services() {
		group := groups.Get(service.Scope(), func() *serviceGroup { return newServiceGroup(c, service.Scope(), groupsOf) })
		group.services = append(group.services, service)
		for _, field := range trafficFields {
			if !field.fits(service) {
				continue
			}
			value, cause := wantedTraffic(c, service, field, group.backends)
			if value == release.LocalTraffic && cause.Settings.Service.Name == "" && service.DropsIfLocal(field.key) && mustStayCluster(service) {
				continue
			}
			if value != "" && service.Spec().Set(field.key, value) {
				c.reportOn(finding.TrafficSet, service.Object, "spec."+field.key, cause, value)
				if field.key == distributionKey {
					refuseDropped(c, distributionSince(value), service.Object, "spec."+field.key, cause)
				}
			}
		}
	}
	for _, w := range c.managed {
		checkServiceSettingUsed(c, w, groupsOf[w], mustStayCluster)
	}
}

// serviceGroup is Services that have one selector.
type serviceGroup struct {
	services []release.Service
	// backends has only the first of the workloads that ask the same of them.
	backends []*release.Workload
}

// newServiceGroup also adds the group to those of each workload in scope.
func newServiceGroup(c *ruleContext, scope release.Scope, groupsOf map[*release.Workload][]*serviceGroup) *serviceGroup {
	type request struct {
		valuesschema.Service
		origin                string
		perNode, wasDaemonSet bool
	}
	group, seen := &serviceGroup{}, map[request]bool{}
	for w := range c.release.Select(scope) {
		if !w.Kind.LongRunning() {
			continue
		}
		groupsOf[w] = append(groupsOf[w], group)
		asked := request{perNode: w.Kind.PerNode, wasDaemonSet: wasDaemonSet(w)}
		if w.Managed() && w.Settings.Service != (valuesschema.Service{}) {
			origin, _ := w.Settings.Origin("service")
			asked.Service, asked.origin = w.Settings.Service, origin.ID()
		}
		if !seen[asked] {
			seen[asked], group.backends = true, append(group.backends, w)
		}
	}
	return group
}

func picks(w *release.Workload, service release.Service) bool {
	return w.Managed() && (w.Settings.Service.Name == "" || settings.MatchGlob(w.Settings.Service.Name, service.Name()))
}

// wantedTraffic returns the value for a field, or "" to leave it, and the workload that calls for it.
func wantedTraffic(c *ruleContext, service release.Service, field trafficField, backends []*release.Workload) (value string, cause *release.Workload) {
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
		case cause == nil || origin.PerWorkload() && !decided.PerWorkload():
			value, cause, decided = asked, w, origin
		case asked != value && origin.PerWorkload() == decided.PerWorkload():
			c.fault(origin.Below(field.key), fmt.Sprintf("is %s, but %s has %s, and both are behind %s", asked, cause, value, service), "give both the same value")
		}
	}
	i := slices.IndexFunc(backends, wasDaemonSet)
	if value == "" && i >= 0 && service.DropsIfLocal(field.key) && service.IsLocal(field.key) {
		return release.ClusterTraffic, backends[i]
	}
	return value, cause
}

func checkServiceSettingUsed(c *ruleContext, w *release.Workload, groups []*serviceGroup, mustStayCluster func(release.Service) bool) {
	origin, given := w.Settings.Origin("service")
	if !given {
		return
	}
	names := func() (all []string) {
		for _, group := range groups {
			for _, service := range group.services {
				all = append(all, service.Name())
			}
		}
		return all
	}
	picksOne := func(that func(release.Service) bool) bool {
		return slices.ContainsFunc(groups, func(group *serviceGroup) bool {
			return slices.ContainsFunc(group.services, func(service release.Service) bool { return picks(w, service) && that(service) })
		})
	}
	fits := func(field trafficField) bool {
		return field.asked(w.Settings.Service) != "" && picksOne(field.fits)
	}
	switch {
	case len(groups) == 0:
		c.decline(origin, "no Service of the release selects "+w.String(), "remove it, or enable the chart's Service")
	case !picksOne(func(release.Service) bool { return true }):
		c.decline(origin, "its name matches no Service of "+w.String(), spelling.Suggest(w.Settings.Service.Name, names()))
	case !slices.ContainsFunc(trafficFields, fits) && w.Settings.Service.ExternalTrafficPolicy != "":
		c.decline(origin, "no Service of "+w.String()+" is reachable from outside", "remove externalTrafficPolicy, or make the Service a NodePort or a LoadBalancer")
	case w.Settings.Service == valuesschema.Service{InternalTrafficPolicy: release.LocalTraffic} && !picksOne(not(mustStayCluster)):
		c.decline(origin, "each Service of "+w.String()+" is headless or called by the API server, and so is not made Local",
			"remove it, or insist with "+origin.Below("name").String()+"="+slices.Min(names()))
	default:
		c.take(origin)
	}
}
