package cluster

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	helpers "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"pgregory.net/rapid"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

func oneOf[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func few[T any](t *rapid.T, draw func(*rapid.T) T) []T {
	return rapid.SliceOfN(rapid.Custom(draw), 0, 2).Draw(t, "list")
}

func drawLabels(t *rapid.T) map[string]string {
	return oneOf(t, nil, map[string]string{"a": "1"}, map[string]string{"a": "3", "b": "x"})
}

func drawTerm(t *rapid.T) (term corev1.NodeSelectorTerm) {
	term.MatchExpressions = few(t, func(t *rapid.T) corev1.NodeSelectorRequirement {
		r := corev1.NodeSelectorRequirement{Key: oneOf(t, "a", "b"), Operator: oneOf[corev1.NodeSelectorOperator](t, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")}
		if r.Operator != "Exists" && r.Operator != "DoesNotExist" {
			r.Values = []string{oneOf(t, "1", "2")}
		}
		return r
	})
	term.MatchFields = few(t, func(t *rapid.T) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: oneOf[corev1.NodeSelectorOperator](t, "In", "NotIn"), Values: []string{oneOf(t, "n", "m")}}
	})
	return term
}

// The post-renderer cannot link Kubernetes' own helpers, so they are the oracle for its model.
func TestNodesAdmitWhatTheSchedulerDoes(t *testing.T) {
	for range 30 {
		rapid.Check(t, func(t *rapid.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: drawLabels(t)}}
			node.Spec.Taints = few(t, func(t *rapid.T) corev1.Taint {
				return corev1.Taint{Key: oneOf(t, "a", "b"), Value: oneOf(t, "", "x"), Effect: oneOf[corev1.TaintEffect](t, "NoSchedule", "NoExecute", "PreferNoSchedule")}
			})
			pod := &corev1.Pod{Spec: corev1.PodSpec{NodeSelector: oneOf(t, nil, drawLabels(t))}}
			pod.Spec.Tolerations = few(t, func(t *rapid.T) corev1.Toleration {
				return oneOf(t, corev1.Toleration{Operator: "Exists"}, corev1.Toleration{Key: "a", Operator: "Exists", Effect: "NoExecute"},
					corev1.Toleration{Key: "a"}, corev1.Toleration{Key: "b", Value: "x", Effect: "NoSchedule"})
			})
			if terms := few(t, drawTerm); len(terms) > 0 {
				pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}}
			}

			matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
			_, tainted := scheduling.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, pod.Spec.Tolerations,
				func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
			live, err := Reader{Client: fake.NewSimpleClientset(node)}.Read(t.Context(), nil, Reader.Nodes)
			if err != nil {
				t.Fatal(err)
			}
			if got := live.Node("n").Admits(Pod(pod)); got != (matches && !tainted) {
				t.Fatalf("Admits is %t for %v on %v", got, &pod.Spec, node)
			}
		})
	}
}

func drawResources(t *rapid.T) corev1.ResourceList {
	return oneOf(t, nil, corev1.ResourceList{"cpu": resource.MustParse("250m")}, corev1.ResourceList{"cpu": resource.MustParse("1.5"), "memory": resource.MustParse("1Gi")})
}

func TestRequestsAreTheSchedulers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawContainer := func(t *rapid.T) corev1.Container {
			return corev1.Container{Resources: corev1.ResourceRequirements{Requests: drawResources(t)}, RestartPolicy: oneOf(t, nil, new(corev1.ContainerRestartPolicyAlways))}
		}
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			InitContainers: append(few(t, drawContainer), few(t, drawContainer)...), Containers: few(t, drawContainer),
			Overhead: drawResources(t), Resources: &corev1.ResourceRequirements{Requests: drawResources(t)},
		}}
		got, want := release.Live(objectOf(pod).Node).Requests(), helpers.PodRequests(pod, helpers.PodResourcesOptions{})
		if got["cpu"] != want.Cpu().MilliValue() || got["memory"] != want.Memory().MilliValue() {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
