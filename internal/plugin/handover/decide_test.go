package handover

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// sideOf builds a workload from "Kind pod pod …". A pod is state@node, and its name is its position.
// The states are ready, starting, ports (a host port is taken), tainted, new (not yet seen by the
// scheduler) and missing (not yet created).
func sideOf(text string) (*workload, []*corev1.Pod) {
	words := strings.Fields(text)
	w := &workload{}
	w.Kind, w.Spec.Replicas, w.Status.DesiredNumberScheduled = words[0], len(words)-1, len(words)-1
	var pods []*corev1.Pod
	for i, word := range words[1:] {
		state, node, _ := strings.Cut(word, "@")
		pod := &corev1.Pod{}
		pod.Name = strconv.Itoa(i)
		pod.UID, pod.Labels = types.UID(pod.Name), map[string]string{appsv1.PodIndexLabel: pod.Name}
		switch state {
		case "missing":
			continue
		case "ready":
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			w.Status.AvailableReplicas++
			w.Status.NumberAvailable++
			fallthrough
		case "starting":
			pod.Spec.NodeName = node
		case "ports", "tainted":
			message := map[string]string{"ports": "1 node(s) didn't have free ports", "tainted": "1 node(s) had untolerated taint"}[state]
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: message}}
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}}},
			}}}
		}
		pods = append(pods, pod)
	}
	return w, pods
}

func viewOf(old, successor string) view {
	v := view{serving: map[types.UID]bool{}}
	v.old, v.oldPods = sideOf(old)
	v.new, v.newPods = sideOf(successor)
	for _, pod := range v.newPods {
		if isReady(pod) {
			v.serving[pod.UID] = true
		}
	}
	return v
}

// pacerFor is a pacer for an old workload that had that many pods. No new pod may run on the node "master".
func pacerFor(serving int) *pacer {
	return &pacer{
		pair:   &pair{mark: mark{Origin: 1, capacity: capacity{Serving: serving}}},
		admits: func(_ *corev1.Pod, node string) bool { return node != "master" },
	}
}

func outcome(s step) string {
	switch {
	case s.done:
		return "done"
	case errors.Is(s.refusal, errOnlyPod):
		return "refuse"
	case s.retire != nil:
		text := "retire on"
		for _, pod := range s.retire {
			text += " " + pod.Spec.NodeName
		}
		return text
	}
	return "wait"
}

func TestNextStep(t *testing.T) {
	allowing := func(pods int) func(*pacer, *view) { return func(p *pacer, _ *view) { p.mark.MaxUnavailable = pods } }
	for _, test := range []struct {
		name     string
		serving  int
		old, new string
		adjust   func(*pacer, *view)
		want     string
	}{
		{"all ready", 2, "Deployment ready@a ready@b", "DaemonSet ready@a ready@b", nil, "done"},
		{"not yet an endpoint", 1, "Deployment ready@a", "DaemonSet ready@a", func(_ *pacer, v *view) { clear(v.serving) }, "wait"},
		{"within minReadySeconds", 1, "Deployment ready@a", "DaemonSet ready@a", func(_ *pacer, v *view) { v.new.Status.NumberAvailable = 0 }, "wait"},
		{"status of an older spec", 1, "Deployment ready@a", "DaemonSet ready@a", func(_ *pacer, v *view) { v.new.Generation = 1 }, "wait"},
		{"below the autoscaler's minimum", 2, "DaemonSet ready@a ready@b", "Deployment ready@a", func(p *pacer, _ *view) { p.minReplicas = 2 }, "wait"},
		{"a DaemonSet that matches no node", 1, "Deployment ready@a", "DaemonSet", nil, "wait"},
		{"no replicas, on purpose", 1, "DaemonSet ready@a", "Deployment", nil, "done"},
		{"going back to what served before", 1, "Deployment starting@a", "DaemonSet ready@a starting@b", func(p *pacer, _ *view) { p.mark.Target = 1 }, "done"},

		{"the pod on the node that is wanted", 2, "Deployment ready@a ready@b", "DaemonSet ports@b ready@c", nil, "retire on b"},
		{"a pod on a node that would admit the new one", 3, "DaemonSet ready@master ready@x ready@y", "Deployment ports ports", nil, "retire on x"},
		{"a StatefulSet's last pod", 2, "StatefulSet ready@a ready@b", "DaemonSet ports@a ports@b", nil, "retire on b"},
		{"a pod that does not serve, even below the floor", 3, "DaemonSet ready@a starting@b", "Deployment ports ports ports", nil, "retire on b"},
		{"for a StatefulSet, which creates one pod at a time", 2, "DaemonSet ready@a ready@b", "StatefulSet ports missing", nil, "retire on a"},
		{"over quota", 2, "Deployment ready@a ready@b", "DaemonSet missing missing", func(_ *pacer, v *view) { v.rejection = "exceeded quota: pods" }, "retire on a"},

		{"not while a new pod starts", 2, "Deployment ready@a ready@b", "DaemonSet ports@a ports@b starting@c", nil, "wait"},
		{"not before the scheduler has seen them all", 1, "Deployment ready@a", "DaemonSet ports@a new", nil, "wait"},
		{"not before they all exist", 1, "Deployment ready@a", "DaemonSet ports@a missing", nil, "wait"},
		{"not for a taint", 2, "DaemonSet ready@a ready@b", "Deployment tainted tainted", nil, "wait"},
		{"not where no old pod is", 2, "Deployment ready@a ready@b", "DaemonSet ready@a ready@b ports@c", nil, "wait"},
		{"not when one is missing already", 3, "Deployment ready@b ready@c", "DaemonSet ports@a ports@b ports@c", nil, "wait"},
		{"not while one is leaving", 4, "DaemonSet ready@b ready@c ready@d", "Deployment ports ports", func(_ *pacer, v *view) { _, v.leaving = sideOf("DaemonSet ready@a") }, "wait"},
		{"not for pods that get no traffic yet", 2, "Deployment ready@b", "DaemonSet ready@a ports@b", func(p *pacer, _ *view) { p.Unbridged = "web" }, "wait"},

		{"as many as maxUnavailable allows", 4, "Deployment ready@a ready@b ready@c ready@d", "DaemonSet ports@a ports@b ports@c ports@d", allowing(2), "retire on a b"},
		{"never all", 3, "DaemonSet ready@a ready@b ready@c", "Deployment ports ports ports", allowing(3), "retire on a b"},
		{"no more than are needed", 4, "DaemonSet ready@a ready@b ready@c ready@d", "Deployment ready@e ready@f ready@g ports", allowing(3), "retire on a"},
		{"the next while others start", 5, "Deployment ready@c ready@d ready@e", "DaemonSet ready@a starting@b ports@c ports@d ports@e", allowing(2), "retire on c"},
		{"none before one has worked", 4, "Deployment ready@b ready@c ready@d", "DaemonSet starting@a ports@b ports@c ports@d", allowing(2), "wait"},
		{"fewer when one is missing already", 4, "Deployment ready@b ready@c ready@d", "DaemonSet ports@a ports@b ports@c ports@d", allowing(2), "retire on b"},
		{"a StatefulSet's last pods", 3, "StatefulSet ready@a ready@b ready@c", "DaemonSet ports@a ports@b ports@c", allowing(2), "retire on c b"},
		{"not from a view older than the last retirement", 2, "Deployment ready@a ready@b", "DaemonSet ports@a ports@b", func(p *pacer, _ *view) { p.generation = 2 }, "wait"},
		{"not while a scale-down is under way", 3, "Deployment ready@a ready@b ready@c", "DaemonSet ports@a ports@b ports@c", func(_ *pacer, v *view) { v.old.Spec.Replicas = 2 }, "wait"},
		{"not on a node that has been tainted", 2, "Deployment ready@master ready@x", "DaemonSet ports@master ports@x", nil, "retire on x"},

		{"the only pod", 1, "Deployment ready@a", "DaemonSet ports@a", nil, "refuse"},
		{"the only pod, with consent", 1, "Deployment ready@a", "DaemonSet ports@a", func(p *pacer, _ *view) { p.allowDowntime = true }, "retire on a"},
		{"the only old pod, once a new one serves", 1, "Deployment ready@a", "DaemonSet ports@a ready@b", nil, "retire on a"},
	} {
		t.Run(test.name, func(t *testing.T) {
			p, v := pacerFor(test.serving), viewOf(test.old, test.new)
			if test.adjust != nil {
				test.adjust(p, &v)
			}
			if got := outcome(p.next(v, time.Now())); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestSparePodsStillRetireOneAtATime(t *testing.T) {
	p, start := pacerFor(6), time.Now()
	for i, moment := range []struct {
		after          time.Duration
		old, new, want string
	}{
		{0, "Deployment ready@a ready@b ready@a ready@b ready@b", "DaemonSet ports@a ports@b", "retire on a"},
		{time.Second, "Deployment ready@b ready@a ready@b ready@b", "DaemonSet ports@a ports@b", "wait"},
		// The scheduler has had its time, so the new pod needs the room of two.
		{schedulerPatience, "Deployment ready@b ready@a ready@b ready@b", "DaemonSet ports@a ports@b", "retire on a"},
		{10 * schedulerPatience, "Deployment ready@b ready@b ready@b", "DaemonSet starting@a ports@b", "wait"},
		{10 * schedulerPatience, "Deployment ready@b ready@b ready@b", "DaemonSet ready@a ports@b", "retire on b"},
	} {
		if got := outcome(p.next(viewOf(moment.old, moment.new), start.Add(moment.after))); got != moment.want {
			t.Fatalf("moment %d: got %q, want %q", i, got, moment.want)
		}
	}
}

func TestProgress(t *testing.T) {
	p, now := pacerFor(2), time.Now()
	for i, moment := range []struct {
		new   string
		grace time.Duration
		want  bool
	}{
		{"DaemonSet ports@a ports@b", 0, false},
		{"DaemonSet ports@a ports@b", time.Minute, true},
		{"DaemonSet ports@a ports@b", -time.Minute, false},
		{"DaemonSet starting@a ports@b", 0, true},
		{"DaemonSet ready@a ports@b", 0, true},
		{"DaemonSet starting@a ports@b", 0, false},
		{"DaemonSet ready@a ports@b", 0, false},
	} {
		v := viewOf("Deployment ready@b", moment.new)
		if moment.grace != 0 {
			v.leaving = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: now.Add(moment.grace)}}}}
		}
		if got := p.progresses(v, now); got != moment.want {
			t.Errorf("moment %d: got %t", i, got)
		}
	}
}
