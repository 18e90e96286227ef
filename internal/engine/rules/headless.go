package rules

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// addHeadlessServices gives each new StatefulSet the Service that names its pods.
func addHeadlessServices(c *ruleContext) {
	needsOne := func(w *release.Workload) bool {
		return w.Kind.HasOrdinals && w.Supports("spec.serviceName") && !w.Spec().Get("serviceName").Exists()
	}
	if !slices.ContainsFunc(c.converted, needsOne) {
		return
	}
	existing := map[*release.Workload]string{}
	services := filter(c.release.Services(), release.Service.Headless)
	slices.SortStableFunc(services, func(a, b release.Service) int { return cmp.Compare(a.Name(), b.Name()) })
	for service, w := range c.release.Backends(services) {
		existing[w] = cmp.Or(existing[w], service.Name())
	}
	names := release.ByName(c.release.Objects("", "Service"))
	for _, w := range c.converted {
		if !needsOne(w) {
			continue
		}
		name := existing[w]
		if name == "" {
			name = addHeadlessService(c, w, names).Name()
		}
		w.Spec().SetBefore("selector", "serviceName", name)
		c.report(finding.FieldConverted, w, "spec.serviceName", "is "+name)
	}
}

func addHeadlessService(c *ruleContext, w *release.Workload, names release.Names) *release.Object {
	name := w.Name()
	if name[0] <= '9' {
		name = "s" + name // a Service's name must start with a letter
	}
	// A Service cannot select by expressions, and selecting more pods does no harm: only members get a name.
	selector := w.SelectorNode().Get("matchLabels")
	if selector.Len() == 0 {
		selector = yamldoc.NewMap().With(release.WorkloadLabel, labelPods(c, w))
	}
	service := c.release.Add(w.Object, release.NewObject("v1", "Service", names.Free(release.ShortName(name, "-headless"), w.Namespace()), w.Object).
		With("spec", yamldoc.NewMap().With("clusterIP", "None").With("selector", selector)))
	names.Add(service)
	c.reportOn(finding.HeadlessServiceAdded, service, "", w, w)
	return service
}
