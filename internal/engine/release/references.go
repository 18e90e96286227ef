package release

import (
	"cmp"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Reference is a field in which an object names a workload.
type Reference struct {
	From *Object
	// Key is the field of From's spec, and Node its value.
	Key  string
	Node *yamldoc.Node
}

// The fields of spec that hold a reference.
const (
	// ScaleTarget is an autoscaler's.
	ScaleTarget = "scaleTargetRef"
	// Target is a VerticalPodAutoscaler's, among others.
	Target = "targetRef"
	// AutoscalerTarget is a Flagger Canary's, and names an autoscaler.
	AutoscalerTarget = "autoscalerRef"
	// WorkloadTarget is an Argo Rollout's, which can only be a Deployment.
	WorkloadTarget = "workloadRef"
)

func (ref Reference) Name() string { return ref.Node.Get("name").Text() }

// Kind returns the kind referred to. KEDA lets it default.
func (ref Reference) Kind() string { return cmp.Or(ref.Node.Get("kind").Text(), Deployment.Name) }

func (ref Reference) Field() string { return "spec." + ref.Key }

// PointsAt reports whether the reference would name the workload if it had that kind.
func (ref Reference) PointsAt(w *Workload, kind *Kind) bool {
	if ref.Name() != w.Name() || !SameNamespace(cmp.Or(ref.Node.Get("namespace").Text(), ref.From.Namespace()), w.Namespace()) {
		return false
	}
	group, _ := SplitAPIVersion(ref.Node.Get("apiVersion").Text())
	return w.answersTo(ref.Kind(), group, kind)
}

// holdsNoReferences are bulky kinds whose text may mention one.
var holdsNoReferences = []string{"CustomResourceDefinition", "ConfigMap", "Secret", "PrometheusRule"}

// References returns those of all regular objects, by the name referred to.
func (r *Release) References() map[string][]Reference {
	r.Parse(func(doc *yamldoc.Document) bool {
		return !slices.Contains(holdsNoReferences, doc.Kind()) && (doc.Mentions("argetRef") || doc.Mentions(WorkloadTarget))
	})
	return ReferencesOf(r.Parsed(), ScaleTarget, Target, WorkloadTarget, AutoscalerTarget)
}

// ReferencesOf returns those that regular objects have in some fields of spec, by the name referred to.
func ReferencesOf(objects []*Object, keys ...string) map[string][]Reference {
	byName := map[string][]Reference{}
	for _, o := range objects {
		for _, key := range keys {
			ref := Reference{o, key, o.Spec().Get(key)}
			if o.Hook == "" && ref.Name() != "" && (key == ScaleTarget || ref.Node.Get("kind").Exists()) {
				byName[ref.Name()] = append(byName[ref.Name()], ref)
			}
		}
	}
	return byName
}

// RolloutRevisionLabel is what Argo puts on a Rollout's pods in place of pod-template-hash.
const RolloutRevisionLabel = "rollouts-pod-template-hash"

// DeployedBy returns the Argo Rollout or Flagger Canary that runs the workload's pods in its place, or nil.
// Those pods lack the labels of the workload's own controller.
func (r *Release) DeployedBy(w *Workload) *Object {
	if r.deployers == nil {
		r.deployers = ReferencesOf(slices.Concat(r.Objects("argoproj.io", "Rollout"), r.Objects("flagger.app", "Canary")), WorkloadTarget, Target)
	}
	return find(r.deployers[w.Name()], func(ref Reference) bool { return ref.PointsAt(w, w.Kind) }).From
}

// Autoscalers returns the HorizontalPodAutoscalers and KEDA ScaledObjects.
func (r *Release) Autoscalers() []*Object {
	return slices.Concat(r.Objects("autoscaling", "HorizontalPodAutoscaler"), r.Objects("keda.sh", "ScaledObject"))
}

// Autoscaler returns the one that scales the workload, or nil.
func (r *Release) Autoscaler(w *Workload) *Object {
	if r.autoscalers == nil {
		r.autoscalers = ReferencesOf(r.Autoscalers(), ScaleTarget)
	}
	for _, ref := range r.autoscalers[w.Name()] {
		if !ref.From.removed && ref.PointsAt(w, w.Kind) {
			return ref.From
		}
	}
	return nil
}

// MinReplicas returns the fewest pods that a replicated workload runs with.
// One that an autoscaler can take to zero counts as 1.
func (r *Release) MinReplicas(w *Workload) int {
	count := w.Spec().Get("replicas")
	if autoscaler := r.Autoscaler(w); autoscaler != nil {
		least, _ := cmp.Or(autoscaler.Spec().Get("minReplicas"), autoscaler.Spec().Get("minReplicaCount")).Int()
		return max(least, 1) * max(w.Shards, 1)
	}
	if replicas, ok := count.Int(); ok {
		return replicas * max(w.Shards, 1)
	}
	return max(w.Shards, 1)
}

// MaxReplicas returns the most pods that a replicated workload runs with.
func (r *Release) MaxReplicas(w *Workload) int {
	const kedaDefault = 100
	autoscaler := r.Autoscaler(w)
	if autoscaler == nil && !w.ScaledByOperator() {
		return r.MinReplicas(w)
	}
	limits := w.Spec().Get(InlineAutoscaler)
	if autoscaler != nil {
		limits = autoscaler.Spec()
	}
	most, _ := cmp.Or(limits.Get("maxReplicas"), limits.Get("maxReplicaCount")).Int()
	return cmp.Or(most, kedaDefault) * max(w.Shards, 1)
}
