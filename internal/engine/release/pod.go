package release

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Containers returns the pod's init containers, then its others.
func (w *Workload) Containers() []*yamldoc.Node {
	return slices.Concat(w.PodSpec().Get("initContainers").Items(), w.PodSpec().Get("containers").Items())
}

// NeedsOwnNode reports whether two of the pods would clash on one node: through
// a host port, the host network or a writable hostPath.
func (w *Workload) NeedsOwnNode() bool {
	if w.PodSpec().Get("hostNetwork").IsTrue() || len(w.hostPorts()) > 0 {
		return true
	}
	hostPaths := w.hostPathVolumes()
	return len(hostPaths) > 0 && slices.ContainsFunc(w.Containers(), func(container *yamldoc.Node) bool {
		return slices.ContainsFunc(container.Get("volumeMounts").Items(), func(mount *yamldoc.Node) bool {
			return slices.Contains(hostPaths, mount.Get("name").Text()) && !mount.Get("readOnly").IsTrue()
		})
	})
}

// AccessesNode reports whether the pod reaches into its node in any way, as node agents do.
func (w *Workload) AccessesNode() bool {
	return w.NeedsOwnNode() || len(w.hostPathVolumes()) > 0 || w.PodSpec().Get("hostPID").IsTrue()
}

func (w *Workload) hostPathVolumes() (names []string) {
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if volume.Get("hostPath").Exists() {
			names = append(names, volume.Get("name").Text())
		}
	}
	return names
}

// SelectsNodes reports whether the pod asks for certain nodes, beyond an operating system or architecture.
func (w *Workload) SelectsNodes() bool {
	picksNodes := func(key string) bool {
		return !strings.HasSuffix(key, "kubernetes.io/os") && !strings.HasSuffix(key, "kubernetes.io/arch")
	}
	pod := w.PodSpec()
	if pod.Get("nodeName").Text() != "" ||
		slices.ContainsFunc(pod.Get("nodeSelector").Fields(), func(label *yamldoc.Node) bool { return picksNodes(label.Key()) }) {
		return true
	}
	for _, term := range pod.Get("affinity", "nodeAffinity", RequiredTerms, "nodeSelectorTerms").Items() {
		for _, expression := range slices.Concat(term.Get("matchExpressions").Items(), term.Get("matchFields").Items()) {
			if r := readRequirement(expression); picksNodes(r.Key) && r.Operator != NotIn && r.Operator != DoesNotExist {
				return true
			}
		}
	}
	return false
}
