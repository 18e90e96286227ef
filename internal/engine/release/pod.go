package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Containers returns the pod's init containers, then its others.
func (w *Workload) Containers() []*yamldoc.Node {
	return slices.Concat(w.PodSpec().Get("initContainers").Items(), w.PodSpec().Get("containers").Items())
}

// RunningContainers returns those that run for the pod's whole life: its sidecars, then its containers.
func (w *Workload) RunningContainers() []*yamldoc.Node {
	sidecars := slices.DeleteFunc(slices.Clone(w.PodSpec().Get("initContainers").Items()), func(c *yamldoc.Node) bool { return !isSidecar(c) })
	return append(sidecars, w.PodSpec().Get("containers").Items()...)
}

func isSidecar(initContainer *yamldoc.Node) bool {
	return initContainer.Get("restartPolicy").Text() == "Always"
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

// MayNotShareNode reports whether a second pod may find no place beside the first, for any reason.
func (w *Workload) MayNotShareNode() bool {
	return w.NeedsOwnNode() || w.Device() != "" || w.ExcludesItself()
}

// NodeAccess says how the pod reaches into its node, as node agents do, or returns "".
func (w *Workload) NodeAccess() string {
	switch pod := w.PodSpec(); {
	case len(w.hostPathVolumes()) > 0:
		return "mounts a hostPath"
	case pod.Get("hostPID").IsTrue() || pod.Get("hostIPC").IsTrue():
		return "sees its node's processes"
	case w.NeedsOwnNode():
		return "listens on its node's address"
	}
	for _, container := range w.Containers() {
		if container.Get("securityContext", "privileged").IsTrue() {
			return "has a privileged container"
		}
		for _, variable := range container.Get("env").Items() {
			if path := variable.Get("valueFrom", "fieldRef", "fieldPath").Text(); path == "spec.nodeName" || strings.HasPrefix(path, "status.hostIP") {
				return "reads " + path
			}
		}
	}
	return ""
}

// Device returns an extended resource, such as a GPU, or a resource claim of the pod, or "".
// A node has few of them, so a second pod may find none free.
func (w *Workload) Device() string {
	for _, container := range w.Containers() {
		for _, limit := range container.Get("resources", "limits").Fields() {
			if name := limit.Key(); strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/") && limit.Exists() && limit.Text() != "0" {
				return name
			}
		}
	}
	return w.PodSpec().At([]string{"resourceClaims", "[0]", "name"}).Text()
}

func (w *Workload) hostPathVolumes() (names []string) {
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if volume.Get("hostPath").Exists() {
			names = append(names, volume.Get("name").Text())
		}
	}
	return names
}

// NodeSelectorTerms returns the requirements of each term of the required node affinity. A node must meet those of one.
func (w *Workload) NodeSelectorTerms() (terms [][]Requirement) {
	for _, term := range w.PodSpec().Get("affinity", "nodeAffinity", RequiredTerms, "nodeSelectorTerms").Items() {
		terms = append(terms, slices.Concat(readRequirements(term.Get("matchExpressions")), readRequirements(term.Get("matchFields"))))
	}
	return terms
}

// SelectsNodes reports whether the pod asks for certain nodes, beyond an operating system or architecture.
func (w *Workload) SelectsNodes() bool {
	picksNodes := func(key string) bool {
		return !strings.HasSuffix(key, "kubernetes.io/os") && !strings.HasSuffix(key, "kubernetes.io/arch")
	}
	pod := w.PodSpec()
	return pod.Get("nodeName").Text() != "" ||
		slices.ContainsFunc(pod.Get("nodeSelector").Fields(), func(label *yamldoc.Node) bool { return picksNodes(label.Key()) }) ||
		slices.ContainsFunc(slices.Concat(w.NodeSelectorTerms()...), func(r Requirement) bool { return picksNodes(r.Key) && !r.IsNegation() })
}

// OnlyNode returns the name of the one node that the pod's spec allows, or "".
func (w *Workload) OnlyNode() string {
	pod := w.PodSpec()
	if name := cmp.Or(pod.Get("nodeName").Text(), pod.Get("nodeSelector", HostnameKey).Text()); name != "" {
		return name
	}
	only := ""
	for _, term := range w.NodeSelectorTerms() {
		named := find(term, func(r Requirement) bool {
			return (r.Key == HostnameKey || r.Key == "metadata.name") && r.Operator == In && len(r.Values) == 1
		})
		if named.Values == nil || cmp.Or(only, named.Values[0]) != named.Values[0] {
			return ""
		}
		only = named.Values[0]
	}
	return only
}

// HasReadinessProbe reports whether a container can keep the pod unready while it runs.
func (w *Workload) HasReadinessProbe() bool {
	return slices.ContainsFunc(w.Containers(), func(container *yamldoc.Node) bool { return container.Get("readinessProbe").Len() > 0 })
}
