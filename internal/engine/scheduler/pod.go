package scheduler

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Pod stands for a pod and, once that is evicted, for its replacement.
type Pod struct {
	*release.Workload
	Owner *Owner
	PDBs  []*PDB
	// Unschedulable says why the pod has no node, if it has none.
	Unschedulable string

	placement
	requests release.Resources
	priority int
	// ended pods take no room, but PDBs still see them. endedOn is the node whose drain deletes one.
	ended   bool
	endedOn *Node
	// failing pods have a node, and are not ready.
	failing bool
	// conflicts is nil until it is first needed.
	conflicts []*conflict
}

// placement is what a drain changes of a pod.
type placement struct {
	node                  *Node
	ready, moved, deleted bool
}

// Owner is the workload that keeps some pods running. A bare pod is its own.
type Owner struct {
	Kind, Name, Namespace string
	// Object is nil if it was not read.
	Object *release.Object

	pods     []*Pod
	hasReady bool
	// admitted caches whether a node's labels and taints let the pods in.
	admitted map[admission]bool
}

type admission struct {
	node     *Node
	revision string
}

func (o *Owner) String() string { return o.Kind + "/" + o.Name }

func (o *Owner) is(kind *release.Kind) bool { return o.Kind == kind.Name }

// OwnerOf returns the kind and name of a live pod's workload.
func OwnerOf(pod *release.Object) (kind, name string) {
	for _, ref := range pod.Node.Get("metadata", "ownerReferences").Items() {
		if !ref.Get("controller").IsTrue() {
			continue
		}
		kind, name = ref.Get("kind").Text(), ref.Get("name").Text()
		hash := pod.Node.Get("metadata", "labels", release.Deployment.RevisionLabel).Text()
		if deployment, found := strings.CutSuffix(name, "-"+hash); found && kind == release.ReplicaSet.Name {
			return release.Deployment.Name, deployment
		}
		return kind, name
	}
	return release.Pod.Name, pod.Name()
}

// HasEnded reports whether a live pod has stopped for good.
func HasEnded(pod *release.Object) bool {
	phase := pod.Node.Get("status", "phase").Text()
	return phase == "Succeeded" || phase == "Failed"
}

// IsTerminating reports whether a live pod is being deleted.
func IsTerminating(pod *release.Object) bool {
	return pod.Node.Get("metadata", "deletionTimestamp").Exists()
}

// newPod gives a pod that is still to be made the priority of a live pod of its class. Live pods come first.
func (c *Cluster) newPod(w *release.Workload, owner *Owner) *Pod {
	class := w.PodSpec().Get("priorityClassName").Text()
	if priority, admitted := w.PodSpec().Get("priority").Int(); admitted {
		c.priorities[class] = priority
	}
	return &Pod{Workload: w, Owner: owner, requests: w.Requests(), priority: c.priorities[class]}
}

func (c *Cluster) addPod(w *release.Workload, node *Node) {
	kind, name := OwnerOf(w.Object)
	if IsTerminating(w.Object) {
		switch {
		case node == nil || staysInDrain(kind):
		case node.Unready:
			node.dependsOn = unreadyKubelet
		case w.Node.Get("metadata", "finalizers").Len() > 0:
			node.dependsOn = "the finalizers of " + w.String()
		}
		return
	}
	key := objectKey{kind, w.Namespace(), name}
	if c.owners[key] == nil {
		c.owners[key] = &Owner{Kind: kind, Name: name, Namespace: w.Namespace(), Object: c.named[key]}
	}
	p := c.newPod(w, c.owners[key])
	c.Pods, c.podOf[w], p.Owner.pods = append(c.Pods, p), p, append(p.Owner.pods, p)
	if HasEnded(w.Object) {
		p.ended, p.endedOn = true, node
		return
	}
	if node != nil {
		p.bind(node)
		p.ready = release.HasCondition(w.Node, "Ready", "True")
		p.failing, p.Owner.hasReady = !p.ready, p.Owner.hasReady || p.ready
	}
	bound, _ := c.volumes(p)
	for _, b := range bound {
		c.claimUsers[b.claim] = append(c.claimUsers[b.claim], p)
	}
	// From here on the spec is that of a replacement, which names a node only if its template does.
	if p.Owner.Object == nil || !p.Owner.Object.Spec().Get("template", "spec", "nodeName").Exists() {
		w.PodSpec().Delete("nodeName")
	}
}

func (p *Pod) bind(node *Node) {
	if p.node != nil {
		p.node.free.Add(p.requests, 1)
		p.node.pods = slices.DeleteFunc(p.node.pods, func(other *Pod) bool { return other == p })
	}
	if p.node = node; node != nil {
		node.free.Add(p.requests, -1)
		node.pods = append(node.pods, p)
	}
}

// staysInDrain is true of the pods that a drain leaves: a DaemonSet's, and a kubelet's own.
func staysInDrain(ownerKind string) bool {
	return ownerKind == release.DaemonSet.Name || ownerKind == "Node"
}

func (p *Pod) stays() bool { return staysInDrain(p.Owner.Kind) }

func (p *Pod) isPending() bool { return p.Workload.Node.Get("status", "phase").Text() == "Pending" }

// turnsReady takes a workload none of whose running pods is ready to be broken.
func (p *Pod) turnsReady() bool { return !p.failing || p.Owner.hasReady }

// waitsForLowerOrdinal reports whether a StatefulSet has yet to make the pod.
func (p *Pod) waitsForLowerOrdinal() bool {
	if !p.Owner.is(release.StatefulSet) || p.Owner.Object != nil && p.Owner.Object.Spec().Get("podManagementPolicy").Text() == "Parallel" {
		return false
	}
	return slices.ContainsFunc(p.Owner.pods, func(other *Pod) bool { return !other.ready && other.ordinal() < p.ordinal() })
}

func (p *Pod) ordinal() int {
	ordinal, _ := strconv.Atoi(strings.TrimPrefix(p.Name(), p.Owner.Name+"-"))
	return ordinal
}

// unmodelled names what is not modelled, and could keep the pod's replacement from turning ready, or returns "".
func (c *Cluster) unmodelled(p *Pod) string {
	spec := p.PodSpec()
	selectsNamespaces := func(t release.Term) bool { return t.Node.Get("namespaceSelector").Len() > 0 }
	_, unknownClaim := c.volumes(p)
	switch scheduler := cmp.Or(spec.Get("schedulerName").Text(), "default-scheduler"); {
	case c.nodesUnread || c.podsUnread:
		return "the cluster's other nodes and pods, which could not be read"
	case release.KindNamed(p.Owner.Kind) == nil:
		return "whether " + p.Owner.String() + " replaces its pods"
	case p.failing:
		return "whether the replacement of the unready " + p.String() + " turns ready"
	case scheduler != "default-scheduler":
		return "the scheduler " + scheduler
	case spec.Get("resourceClaims").Len() > 0 || spec.Get("schedulingGates").Len() > 0:
		return "the resource claims or scheduling gates of " + p.Owner.String()
	case slices.ContainsFunc(slices.Concat(p.RequiredAffinity(), p.RequiredAntiAffinity()), selectsNamespaces):
		return "the namespaces that the affinity of " + p.Owner.String() + " selects"
	case unknownClaim != "":
		return "the volume of the PVC " + unknownClaim
	case release.HasCondition(p.Node, "PodScheduled", "False"):
		return "why the scheduler has found no node for " + p.String()
	}
	return ""
}
