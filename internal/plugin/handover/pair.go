package handover

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/overlap"
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
)

// pair is one switch, with what the cluster says of it.
type pair struct {
	overlap.Pair
	// live is the old workload as the plan found it.
	live *workload
	mark mark
	// minReplicas is the size that an autoscaler will give the new workload.
	minReplicas int
}

// findPairs returns the workloads that the final manifest replaces by one of another kind. past is the
// manifests that may be in the cluster, oldest first.
func findPairs(past []*release.Release, final *release.Release) (pairs []*pair) {
	seen := overlap.Index(final)
	for _, before := range past {
		for _, old := range workloadsOf(before) {
			if id := overlap.IDOf(old.Object); seen[id] == nil {
				seen[id] = old.Object
				if successor := successorOf(old, before, final); successor != nil {
					pairs = append(pairs, &pair{Pair: overlap.Pair{Old: old, New: successor}})
				}
			}
		}
	}
	return pairs
}

// successorOf prefers a workload of the same name. Some charts rename theirs along with its kind, and then
// it is the newcomer behind the same Service, or failing that the one whose name has gained or lost a suffix.
func successorOf(old *release.Workload, before, final *release.Release) *release.Workload {
	earlier, served := overlap.Index(before), &release.Cluster{Services: before.Services()}
	isNew := func(w *release.Workload) bool {
		o := earlier[overlap.IDOf(w.Object)]
		return o == nil || o.Annotation(markAnnotation) != ""
	}
	for _, succeeds := range []func(*release.Workload) bool{
		func(w *release.Workload) bool { return w.Name() == old.Name() },
		func(w *release.Workload) bool {
			return isNew(w) && slices.ContainsFunc(final.Services(), func(service release.Service) bool {
				was := served.RunningService(service)
				return was.Object != nil && was.Scope().Matches(old) && service.Scope().Matches(w)
			})
		},
		func(w *release.Workload) bool {
			return isNew(w) && (strings.HasPrefix(w.Name(), old.Name()+"-") || strings.HasPrefix(old.Name(), w.Name()+"-"))
		},
	} {
		for _, w := range workloadsOf(final) {
			if w.Kind != old.Kind && w.Namespace() == old.Namespace() && succeeds(w) {
				return w
			}
		}
	}
	return nil
}

// keepRunningTemplate gives the old workload the pod template of a later revision, where that failed after its
// pods had rolled out. The origin's would restart them. A DaemonSet is held by its strategy.
func (p *pair) keepRunningTemplate(past []*release.Release) {
	live, err := yamldoc.FromAny(p.live.Spec.Template)
	if err != nil || p.Old.Kind.PerNode {
		return
	}
	for _, manifest := range past {
		if o := overlap.Index(manifest)[overlap.IDOf(p.Old.Object)]; o != nil {
			template := o.Node.Get(p.Old.Kind.TemplatePath...)
			if changes, err := cluster.ChangesTemplate(p.Old.Template(), template, live); err == nil && !changes {
				p.Old.Template().Assign(template.Clone())
				p.Old.LabelsChanged()
				return
			}
		}
	}
}
