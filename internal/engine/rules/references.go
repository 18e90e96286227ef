package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// followReferences points autoscalers and the like at the new kind, and removes those that cannot act on it.
func followReferences(p *Pass) {
	if len(p.switched) == 0 {
		return
	}
	references := p.References()
	followed := map[release.Reference]bool{} // two namesakes may swap kinds
	for _, w := range p.switched {
		for _, ref := range references[w.Name()] {
			if followed[ref] || !ref.PointsAt(w, w.Rendered) {
				continue
			}
			followed[ref] = true
			switch {
			case ref.Key == release.WorkloadTarget:
				p.reportDangling(w, ref.From, ref.Field(), "names "+w.Rendered.Name+"/"+w.Name())
			case ref.Key == release.ScaleTarget && w.Kind.PerNode:
				p.Remove(ref.From)
				p.reportOn(&finding.AutoscalerRemoved, ref.From, "", w, w.Name())
			case w.Host == nil:
				ref.Node.Set("kind", w.Kind.Name)
				if ref.Node.Get("apiVersion").Exists() {
					ref.Node.Set("apiVersion", w.APIVersion())
				}
				p.reportOn(&finding.ReferenceUpdated, ref.From, ref.Field(), w, w)
			}
		}
	}
}

func (p *Pass) reportDangling(w *release.Workload, from *release.Object, field, what string) {
	p.reportOn(&finding.DanglingReference, from, field, w, what, w.Name(), w.Kind.Name)
}
