package rules

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// addHeadlessServices gives each new StatefulSet the Service that names its pods.
func addHeadlessServices(p *Pass) {
	needsOne := func(w *release.Workload) bool {
		return w.Kind.NamesPods && w.Host == nil && !w.Spec().Get("serviceName").Exists()
	}
	if !slices.ContainsFunc(p.switched, needsOne) {
		return
	}
	existing := map[*release.Workload]string{}
	for _, service := range p.Services() {
		if !service.Headless() {
			continue
		}
		for w := range p.Select(service.Scope()) {
			if existing[w] == "" || service.Name() < existing[w] {
				existing[w] = service.Name()
			}
		}
	}
	names := release.ByName(p.Objects("", "Service"))
	for _, w := range p.switched {
		if !needsOne(w) {
			continue
		}
		name := existing[w]
		if name == "" {
			name = p.addHeadlessService(w, names).Name()
		}
		w.Spec().SetBefore("selector", "serviceName", name)
		p.report(&finding.FieldConverted, w, "spec.serviceName", "is "+name)
	}
}

func (p *Pass) addHeadlessService(w *release.Workload, names release.Names) *release.Object {
	name := w.Name()
	if name[0] <= '9' {
		name = "s" + name // a Service's name must start with a letter
	}
	// A Service cannot select by expressions, and selecting more pods does no harm: only members get a name.
	selector := w.SelectorNode().Get("matchLabels")
	if selector.Len() == 0 {
		selector = yamldoc.NewMap().With(release.WorkloadLabel, p.labelPods(w))
	}
	service := p.Add(w.Object, release.NewObject("v1", "Service", freeName(names, w, shortName(name, "-headless")), w.Object).
		With("spec", yamldoc.NewMap().With("clusterIP", "None").With("selector", selector)))
	names.Add(service)
	p.reportOn(&finding.HeadlessServiceAdded, service, "", w, w)
	return service
}

// freeName returns name, or the first of name-2, name-3 and so on that is not taken in the workload's namespace.
func freeName(names release.Names, w *release.Workload, name string) string {
	free := name
	for n := 2; names.Find(free, w.Namespace()) != nil; n++ {
		free = shortName(name, fmt.Sprintf("-%d", n))
	}
	return free
}
