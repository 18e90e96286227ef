package rules

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
)

// followReferences points autoscalers and the like at the new kind, and removes those that cannot act on it.
func followReferences(c *ruleContext) {
	if len(c.converted) == 0 {
		return
	}
	references := c.release.References()
	followed := map[release.Reference]bool{} // two namesakes may swap kinds
	for _, w := range c.converted {
		for _, ref := range references[w.Name()] {
			if followed[ref] || !ref.PointsAt(w, w.ChartKind) {
				continue
			}
			followed[ref] = true
			switch {
			case ref.Key == release.WorkloadTarget:
				reportDangling(c, w, ref.From, ref.Field(), "names "+w.ChartKind.Name+"/"+w.Name())
			case ref.Key == release.ScaleTarget && w.Kind.PerNode:
				c.release.Remove(ref.From)
				c.reportOn(finding.AutoscalerRemoved, ref.From, "", w, w.Name())
				forgetAutoscaler(c, references[ref.From.Name()], ref.From, w)
			case w.AppliedByHelm():
				ref.Node.Set("kind", w.Kind.Name)
				if ref.Node.Get("apiVersion").Exists() {
					ref.Node.Set("apiVersion", w.APIVersion())
				}
				c.reportOn(finding.ReferenceUpdated, ref.From, ref.Field(), w, w)
			}
		}
	}
}

// forgetAutoscaler removes the references to one that has gone.
func forgetAutoscaler(c *ruleContext, references []release.Reference, autoscaler *release.Object, w *release.Workload) {
	for _, ref := range references {
		if ref.Key == release.AutoscalerTarget && ref.Kind() == autoscaler.Kind() && release.SameNamespace(ref.From.Namespace(), autoscaler.Namespace()) {
			ref.From.Spec().Delete(ref.Key)
			c.reportOn(finding.AutoscalerRemoved, ref.From, ref.Field(), w, w.Name())
		}
	}
}

func reportDangling(c *ruleContext, w *release.Workload, from *release.Object, field, what string) {
	c.reportOn(finding.DanglingReference, from, field, w, what, w.Name(), w.Kind.Name)
}
