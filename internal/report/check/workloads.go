package check

import (
	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// A workloadIndex holds a release's workloads by name.
type workloadIndex map[string][]*release.Workload

func indexWorkloads(r *release.Release) workloadIndex {
	index := workloadIndex{}
	for _, w := range r.Workloads {
		index[w.Name()] = append(index[w.Name()], w)
	}
	return index
}

// find returns the first that matches, or nil.
func (index workloadIndex) find(kind, name, namespace string, namespaceOf func(*release.Object) string) *release.Workload {
	for _, w := range index[name] {
		if w.Kind.Name == kind && release.SameNamespace(namespaceOf(w.Object), namespace) {
			return w
		}
	}
	return nil
}

func names(workloads []*release.Workload) string {
	list := make([]string, len(workloads))
	for i, w := range workloads {
		list[i] = w.String()
	}
	return spelling.List(list)
}
