package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/customresource"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// liftFromHosts makes an object of the release from each Deployment of a
// ClusterServiceVersion that is to have another kind.
func liftFromHosts(p *Pass) {
	for _, w := range p.editable {
		if w.Host == nil || wantedKind(w) == w.Kind {
			continue
		}
		entry, ok := w.Host.Fields.(*customresource.CSVDeployment)
		if !ok {
			continue
		}
		if duty := entry.Duty(); duty != "" {
			p.report(&finding.OperatorNeedsIt, w, "spec", w.Name(), duty)
			w.Settings.Kind = ""
			continue
		}
		p.reportOn(&finding.Lifted, w.Host.Object, customresource.CSVDeployments, w, w.Name())
		entry.Remove()
		w.Object, w.Host = p.Add(w.Host.Object, w.Node), nil
	}
}
