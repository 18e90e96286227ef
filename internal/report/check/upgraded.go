package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/rules"
	"github.com/helm-reshape/helm-reshape/internal/engine/scheduler"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

var replacedKinds = []string{"Deployment", "DaemonSet", "StatefulSet", "PodDisruptionBudget"}

// mostNewPods bounds the time that placing them takes.
const mostNewPods = 5000

// WithinLimits refuses a release that is too large to place on real nodes.
func WithinLimits(reshaped rules.Result) error {
	if snapshot := reshaped.Cluster.Snapshot; snapshot == nil || snapshot.IsApplied {
		return nil
	}
	pods := 0
	for _, w := range reshaped.Release.Workloads {
		if pods += min(reshaped.Release.MinReplicas(w), mostNewPods+1); pods > mostNewPods {
			return fmt.Errorf("the release has more than %d replicas, which is the most that check places on real nodes\n  check it with --nodes, or once it runs", mostNewPods)
		}
	}
	return nil
}

// upgraded returns the snapshot as it will be once the release is applied. Pods that have to be
// made have no node yet, and prefer that of a pod which they replace.
func (c *checker) upgraded(live release.Snapshot, before *release.Release) *release.Snapshot {
	type name struct{ kind, name string }
	podsOf, nodes := map[name][]*release.Object{}, []*release.Node{}
	for _, o := range live.Objects {
		if o.Kind() == "Node" {
			nodes = append(nodes, release.NodeOf(o.Node))
		} else if o.Kind() == "Pod" {
			kind, owner := scheduler.OwnerOf(o)
			podsOf[name{kind, owner}] = append(podsOf[name{kind, owner}], o)
		}
	}
	runningPods := func(kind, workload, namespace string) []*release.Object {
		return slices.DeleteFunc(slices.Clone(podsOf[name{kind, workload}]), func(pod *release.Object) bool { return !release.SameNamespace(pod.Namespace(), namespace) })
	}
	previous := indexWorkloads(before)
	unchanged := func(w *release.Workload) bool {
		old := previous.find(w.Kind.Name, w.Name(), w.Namespace(), (*release.Object).Namespace)
		return old != nil && old.Template().Equal(w.Template()) && before.MinReplicas(old) == c.release.MinReplicas(w)
	}
	var added []*release.Object
	gone, kept := map[*release.Object]bool{}, map[*release.Object]bool{}
	for _, w := range c.release.Workloads {
		if !w.AppliedByHelm() || !w.Kind.Reshapable() {
			continue
		}
		namespace := c.server.NamespaceOf(w.Object)
		old := runningPods(w.Kind.Name, w.Name(), namespace)
		stays := len(old) > 0 && unchanged(w) && (len(c.server.Stored) > 0 || c.keepsCount(w, len(active(old))))
		if w.Converted() {
			old = append(old, runningPods(w.ChartKind.Name, w.Name(), namespace)...)
		}
		for _, pod := range old {
			kept[pod], gone[pod], namespace = stays, !stays, pod.Namespace()
		}
		old = active(old)
		owner := c.asApplied(w.Object, namespace)
		if added = append(added, owner); w.Kind.Replicated() {
			count := c.release.MinReplicas(w)
			if stays || c.release.Autoscaler(w) != nil {
				count = max(count, len(old))
			}
			owner.Spec().Set("replicas", count)
		}
		if !stays {
			added = append(added, c.newPods(w, owner, old, nodes)...)
		}
	}
	for _, pdb := range c.release.PDBs() {
		added = append(added, c.asApplied(pdb.Object, c.server.NamespaceOf(pdb.Object)))
	}
	rendered := release.ByName(added)
	for _, o := range live.Objects {
		if !slices.Contains(replacedKinds, o.Kind()) {
			continue
		}
		successors := rendered.All(o.Name(), o.Namespace())
		i := slices.IndexFunc(successors, func(other *release.Object) bool { return other.Kind() == o.Kind() })
		if gone[o] = i >= 0 || live.IsOfRelease(o); !gone[o] {
			continue
		}
		// A PDB that fails to sync will go on failing while it selects the same pods.
		if i >= 0 && successors[i].Spec().Get("selector").Equal(o.Spec().Get("selector")) {
			successors[i].Node.Ensure("status").Set("conditions", o.Node.Get("status", "conditions"))
		}
		for _, pod := range runningPods(o.Kind(), o.Name(), o.Namespace()) {
			gone[pod] = !kept[pod]
		}
	}
	live.Objects = append(slices.DeleteFunc(slices.Clone(live.Objects), func(o *release.Object) bool { return gone[o] }), added...)
	return &live
}

// keepsCount reports whether applying a workload leaves its number of pods. With no stored revision, only they show it.
func (c *checker) keepsCount(w *release.Workload, pods int) bool {
	least, scaledElsewhere := c.release.MinReplicas(w), c.release.Autoscaler(w) != nil || !w.Spec().Get("replicas").Exists()
	return !w.Kind.Replicated() || pods == least || pods > least && scaledElsewhere
}

// active returns the pods that their controller counts.
func active(pods []*release.Object) []*release.Object {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *release.Object) bool { return scheduler.HasEnded(pod) || scheduler.IsTerminating(pod) })
}

// asApplied returns a copy with the namespace and the marks that Helm gives it.
func (c *checker) asApplied(o *release.Object, namespace string) *release.Object {
	applied := o.Detached()
	applied.Node.Ensure("metadata").With("namespace", namespace).Ensure("annotations").
		With(release.ReleaseNameAnnotation, c.server.Snapshot.Release).With(release.ReleaseNamespaceAnnotation, c.server.Snapshot.Namespace)
	return applied
}

func (c *checker) newPods(w *release.Workload, owner *release.Object, old []*release.Object, nodes []*release.Node) (pods []*release.Object) {
	count, _ := owner.Spec().Get("replicas").Int()
	for i := range count {
		pod := newPod(w, owner.Namespace(), fmt.Sprintf("%s-%d", w.Name(), i))
		for _, claim := range w.Spec().Get("volumeClaimTemplates").Items() {
			name := claim.Get("metadata", "name").Text() + "-" + pod.Name()
			pod.Spec().Ensure("volumes").Append(nil).Ensure("persistentVolumeClaim").Set("claimName", name)
		}
		if i < len(old) {
			pod.Node.Ensure("status").Set("nominatedNodeName", old[i].Spec().Get("nodeName").Text())
		}
		pods = append(pods, pod)
	}
	for _, node := range nodes {
		if w.Kind.PerNode && node.Eligible(w) {
			pod := newPod(w, owner.Namespace(), w.Name()+"-"+node.Name)
			// As the controller does it, but a cordon or an unready node never counts.
			term := yamldoc.NewMap().With("key", "metadata.name").With("operator", "In").With("values", []string{node.Name})
			pod.Spec().Ensure("affinity", "nodeAffinity", release.RequiredTerms).Set("nodeSelectorTerms", []*yamldoc.Node{yamldoc.NewMap().With("matchFields", []*yamldoc.Node{term})})
			pod.Spec().Ensure("tolerations").Append(yamldoc.NewMap().With("operator", "Exists"))
			pods = append(pods, pod)
		}
	}
	return pods
}

// newPod returns a pod of the workload's next revision.
func newPod(w *release.Workload, namespace, name string) *release.Object {
	metadata := yamldoc.NewMap().With("name", name).With("namespace", namespace).With("labels", w.Labels())
	if label := w.RevisionLabel(); label != "" {
		metadata.Ensure("labels").Set(label, "next")
	}
	metadata.Ensure("ownerReferences").Append(yamldoc.NewMap().With("kind", w.Kind.Name).With("name", w.Name()).With("controller", true))
	return &release.Object{Node: yamldoc.NewMap().With("apiVersion", "v1").With("kind", "Pod").With("metadata", metadata).With("spec", w.PodSpec().Clone())}
}
