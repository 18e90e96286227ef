package handover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// schedulerPatience is how long after an old pod has gone its place should have been taken. The scheduler
// backs off for up to 10 seconds, and until it tries again a pod's stated reason is out of date.
const schedulerPatience = 15 * time.Second

// errOnlyPod refuses the one retirement that would leave nothing serving.
var errOnlyPod = errors.New("its only pod must stop before a new one can start; pass --allow-downtime to accept that, or add a node")

// step is what one pair needs now.
type step struct {
	done bool
	// retire is an old pod to remove.
	retire *corev1.Pod
	// blocked says that a new pod lacks room.
	blocked  bool
	waitsFor string
	refusal  error
}

// pacer decides, from one view after another, when an old pod of a pair may go. It does no I/O.
type pacer struct {
	*pair
	allowDowntime bool
	// admits reports whether a pod could run on a node, if there were room.
	admits func(pod *corev1.PodSpec, node string) bool

	started bool
	// The last retirement is replaced once this many new pods are available.
	replacedAt int
	lastLeft   time.Time
}

// wanted is the number of available new pods that completes the handover.
func (p *pacer) wanted(v view) int {
	wanted := v.new.size()
	if wanted > 0 { // An autoscaler leaves 0 alone.
		wanted = max(wanted, p.minReplicas)
	}
	if p.mark.goesBack() { // A pod that was not serving before may never do so.
		return min(wanted, p.mark.Serving)
	}
	return wanted
}

// available counts the new pods that serve and have passed minReadySeconds.
func (v view) available() int { return min(v.new.available(), len(v.serving)) }

func (p *pacer) next(v view, now time.Time) step {
	if !v.new.observed() {
		return step{waitsFor: "the controller"}
	}
	if v.terminating > 0 {
		p.lastLeft = now
		if !p.started { // An earlier run has just retired it.
			p.replacedAt = v.available() + 1
		}
	}
	p.started = true
	if v.new.kind().PerNode && v.new.size() == 0 && p.mark.Serving > 0 {
		return step{waitsFor: "a node that the new pods may run on"}
	}
	if v.available() >= p.wanted(v) {
		return step{done: true}
	}

	stuck := slices.DeleteFunc(slices.Clone(v.newPods), func(pod *corev1.Pod) bool { return unschedulable(pod) == "" })
	overQuota := len(v.newPods) < v.new.size() && strings.Contains(v.rejection, "exceeded quota")
	switch {
	case len(v.newPods)-len(stuck) > v.available():
		return step{waitsFor: "new pods to be ready"}
	case !overQuota && (len(stuck) == 0 || len(v.newPods) < v.new.size() && !v.new.kind().HasOrdinals):
		return step{waitsFor: "new pods to be created"}
	case v.available() < p.replacedAt && now.Sub(p.lastLeft) < schedulerPatience:
		return step{blocked: true, waitsFor: "a new pod to replace the retired one"}
	}
	victim := p.blockingPod(v, stuck, overQuota)
	if victim == nil || !p.canSpare(v, victim) {
		return step{blocked: true, waitsFor: "room for a new pod"}
	}
	if isReady(victim) && count(v.oldPods, isReady)+v.available() == 1 && !p.allowDowntime {
		return step{refusal: fmt.Errorf("%s: %w", p.Old, errOnlyPod)}
	}
	p.replacedAt, p.lastLeft = v.available()+1, now
	return step{blocked: true, retire: victim, waitsFor: "a new pod to replace the retired one"}
}

// canSpare keeps the pods that serve from falling more than one below the smaller of the two workloads.
func (p *pacer) canSpare(v view, victim *corev1.Pod) bool {
	if !isReady(victim) {
		return true
	}
	if p.Unbridged != "" { // The new pods get no traffic yet.
		return p.allowDowntime || count(v.oldPods, isReady) >= max(2, min(p.mark.Serving, p.wanted(v)))
	}
	return count(v.oldPods, isReady)+v.available() >= min(p.mark.Serving, p.wanted(v))
}

// blockingPod returns the old pod to retire so that a stuck one can start, or nil if none would help.
func (p *pacer) blockingPod(v view, stuck []*corev1.Pod, overQuota bool) *corev1.Pod {
	stuck = slices.DeleteFunc(stuck, func(pod *corev1.Pod) bool { return !lacksRoom(unschedulable(pod)) })
	wantedNodes := map[string]bool{}
	for _, pod := range stuck {
		for _, node := range namedNodes(&pod.Spec, corev1.NodeSelectorOpIn) {
			wantedNodes[node] = true
		}
	}
	scheduled := slices.DeleteFunc(slices.Clone(v.oldPods), func(pod *corev1.Pod) bool { return !isScheduled(pod) })
	candidates := slices.DeleteFunc(slices.Clone(scheduled), func(old *corev1.Pod) bool {
		switch {
		case overQuota:
			return false
		case v.new.kind().PerNode:
			return !wantedNodes[old.Spec.NodeName]
		default:
			return len(stuck) == 0 || !p.admits(&stuck[0].Spec, old.Spec.NodeName)
		}
	})
	if len(candidates) == 0 {
		return nil
	}
	if v.old.kind().HasOrdinals {
		return slices.MaxFunc(scheduled, func(a, b *corev1.Pod) int { return cmp.Compare(ordinal(a), ordinal(b)) })
	}
	if i := slices.IndexFunc(candidates, func(pod *corev1.Pod) bool { return !isReady(pod) }); i >= 0 {
		return candidates[i]
	}
	// Where a new pod needs the room of several old ones, they must come from one node.
	return slices.MinFunc(candidates, func(a, b *corev1.Pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
}

// lacksRoom reports whether the scheduler's reason is one that another pod's leaving can remove.
func lacksRoom(reason string) bool {
	return slices.ContainsFunc([]string{
		"free ports", "anti-affinity", "Insufficient", "Too many pods", "topology spread constraints",
		"ReadWriteOncePod", "no available disk", "max volume count",
	}, func(phrase string) bool { return strings.Contains(reason, phrase) })
}
