package rules

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// dropCordonTolerations lets a drain move the pods of a former DaemonSet.
func dropCordonTolerations(p *Pass) {
	for _, w := range p.editable {
		tolerations, field := w.PodSpec().Get("tolerations"), w.PodField("spec", "tolerations")
		if !w.Converted() || !w.Rendered.PerNode || p.Accepts(&finding.CordonTolerated, w) ||
			!slices.ContainsFunc(tolerations.Items(), release.ToleratesCordon) {
			continue
		}
		// The nodes that it is pinned to may be tainted, and it would then run nowhere.
		if w.Pinned() {
			p.report(&finding.CordonTolerated, w, field)
			continue
		}
		tolerations.DeleteFunc(release.ToleratesCordon)
		w.PodSpec().Prune("tolerations")
		p.report(&finding.TolerationsRemoved, w, field)
	}
}
