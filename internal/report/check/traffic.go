package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// checkTraffic finds Local Services whose pods are not on every node.
func checkTraffic(c *checker) {
	for _, service := range c.release.Services() {
		for _, field := range []string{release.InternalPolicy, release.ExternalPolicy} {
			if !service.IsLocal(field) || !service.DropsIfLocal(field) || service.Headless() {
				continue
			}
			c.judgeOnce(service.Object, service.Scope(), field, func() {
				backends := c.backends(service)
				if len(backends) > 0 && !slices.ContainsFunc(backends, func(w *release.Workload) bool { return w.Kind.PerNode && !w.SelectsNodes() || c.onePodOnEveryNode(w) }) {
					c.report(aboutObject(finding.LocalTrafficDropped, service.Object, "spec."+field, backends, names(backends)))
				}
			})
		}
	}
}

// backends returns the workloads that keep pods running behind a Service.
func (c *checker) backends(service release.Service) []*release.Workload {
	scope := service.Scope()
	return c.backendsIn.Get(scope, func() []*release.Workload {
		return slices.DeleteFunc(slices.Collect(c.release.Select(scope)), func(w *release.Workload) bool { return c.pods(w) == 0 })
	})
}

// checkJobEndpoints finds Jobs and hooks whose pods take traffic that is meant for a workload.
func checkJobEndpoints(c *checker) {
	jobs := c.endpointsAmong(func(job *release.Workload) bool {
		return !job.Kind.LongRunning() && !job.IsTest() && (job.Hook == "" && job.Kind != release.Pod || stagesOf(job) != nil)
	})
	for _, service := range c.release.Services() {
		scope := service.Scope()
		if service.Headless() || len(c.backends(service)) == 0 {
			continue
		}
		for _, job := range jobs(service) {
			found := about(finding.JobEndpoint, job, job.PodField("metadata", "labels"), service)
			if job.Hook == "" {
				found.Remedy = fmt.Sprintf("set %s.podTemplate.metadata.labels.%s=null, and first delete a Job that exists, as it cannot change",
					finding.PathOf(job.String()), finding.SetKey(scope.Requirements()[0].Key))
			}
			c.report(found)
		}
	}
}
