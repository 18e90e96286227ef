package handover

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	// retire are old pods to remove; a StatefulSet's are in falling order.
	retire []*corev1.Pod
	// blocked says that a new pod lacks room.
	blocked  bool
	waitsFor string
	refusal  error
}

// pacer decides, from one view after another, when old pods of a pair may go. It does no I/O.
type pacer struct {
	*pair
	allowDowntime bool
	// admits reports whether a pod could run on a node, if there were room.
	admits func(pod *corev1.Pod, node string) bool

	// generation is the old workload's after the last retirement. An older view is out of date.
	generation int64
	// applied says that the old workload has been seen with this attempt's mark.
	applied, retiredAll bool
	// vacated holds when a retired pod was last seen on each node, and replacedAt how many new pods are
	// scheduled once all those places are taken.
	vacated    map[string]time.Time
	replacedAt int
	// furthest is the highest sum of scheduled and available new pods so far.
	furthest int
}

// maxUnavailable is how many pods may be missing from a workload of that size: at least one, and never all of several.
func (p *pair) maxUnavailable(size int) int { return max(1, min(p.mark.MaxUnavailable, size-1)) }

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
	if !v.new.observed() || v.old.Generation < p.generation {
		return step{waitsFor: "Kubernetes to take up the change"}
	}
	scheduled, vacancies := count(v.newPods, isScheduled), p.vacancies(v, now)
	if v.new.kind().PerNode && v.new.size() == 0 && p.mark.Serving > 0 {
		return step{waitsFor: "a node that the new pods may run on"}
	}
	if v.available() >= p.wanted(v) {
		return step{done: true}
	}

	stuck := slices.DeleteFunc(slices.Clone(v.newPods), func(pod *corev1.Pod) bool { return unschedulable(pod) == "" })
	overQuota := len(v.newPods) < v.new.size() && strings.Contains(v.rejection, "exceeded quota")
	starting := scheduled - v.available()
	mayRetire := p.maxUnavailable(min(p.mark.Serving, p.wanted(v))) - starting - vacancies
	switch {
	// Until one new pod has shown that it works, no old pod makes way for a second.
	case scheduled+len(stuck) < len(v.newPods) || starting > 0 && (v.available() == 0 || mayRetire <= 0 || len(stuck) == 0 && !overQuota):
		return step{waitsFor: "new pods to be ready"}
	case !overQuota && (len(stuck) == 0 || len(v.newPods) < v.new.size() && !v.new.kind().HasOrdinals):
		return step{waitsFor: "new pods to be created"}
	case vacancies > 0 && (mayRetire <= 0 || !v.old.kind().PerNode && count(v.oldPods, isScheduled) > v.old.size()):
		return step{blocked: true, waitsFor: "new pods to replace the retired ones"}
	}

	stuck = slices.DeleteFunc(stuck, func(pod *corev1.Pod) bool { return !lacksRoom(unschedulable(pod)) })
	unplaced := len(stuck)
	if overQuota {
		unplaced = v.new.size() - scheduled
	}
	victims, refusal := p.spare(v, p.blockingPods(v, stuck, overQuota, min(mayRetire, unplaced-vacancies)))
	if len(victims) == 0 {
		return step{blocked: true, waitsFor: "room for a new pod", refusal: refusal}
	}
	for _, pod := range victims {
		p.vacated[pod.Spec.NodeName] = now
	}
	p.replacedAt = scheduled + vacancies + len(victims)
	return step{blocked: true, retire: victims, waitsFor: "new pods to replace the retired ones"}
}

// progresses reports whether more new pods are scheduled or available than ever, so a pod that comes and
// goes does not count, or an old one is still within its grace period.
func (p *pacer) progresses(v view, now time.Time) bool {
	before := p.furthest
	p.furthest = max(before, count(v.newPods, isScheduled)+v.available())
	return p.furthest > before || slices.ContainsFunc(v.leaving, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && pod.DeletionTimestamp.After(now)
	})
}

// vacancies counts the places of retired pods that the scheduler can still be expected to fill.
func (p *pacer) vacancies(v view, now time.Time) int {
	scheduled := count(v.newPods, isScheduled)
	if p.vacated == nil { // An earlier run may have just retired some.
		p.vacated, p.replacedAt = map[string]time.Time{}, scheduled+len(v.leaving)
	}
	for _, pod := range v.leaving {
		p.vacated[pod.Spec.NodeName] = now
	}
	maps.DeleteFunc(p.vacated, func(_ string, left time.Time) bool { return now.Sub(left) >= schedulerPatience })
	if len(p.vacated) == 0 {
		p.replacedAt = 0
	}
	return max(0, p.replacedAt-scheduled)
}

// spare returns as many of the pods as can go while the rest keep the minimum: the smaller of the two
// workloads, less maxUnavailable.
func (p *pacer) spare(v view, pods []*corev1.Pod) ([]*corev1.Pod, error) {
	size := min(p.mark.Serving, p.wanted(v))
	minimum, serving := size-p.maxUnavailable(size), v.oldReady()+v.available()
	if p.Unbridged != "" && !p.allowDowntime { // The new pods get no traffic yet.
		minimum, serving = max(1, minimum), v.oldReady()
	}
	for i, pod := range pods {
		if !isReady(pod) {
			continue
		}
		if serving--; serving < minimum {
			return pods[:i], nil
		}
		if serving == 0 && !p.allowDowntime {
			return pods[:i], fmt.Errorf("%s: %w", p.Old, errOnlyPod)
		}
	}
	return pods, nil
}

// oldReady leaves out pods that a scale-down has yet to remove.
func (v view) oldReady() int {
	if v.old.kind().PerNode {
		return count(v.oldPods, isReady)
	}
	return min(count(v.oldPods, isReady), v.old.size())
}

// blockingPods returns up to limit old pods to retire so that stuck ones can start.
func (p *pacer) blockingPods(v view, stuck []*corev1.Pod, overQuota bool, limit int) (pods []*corev1.Pod) {
	stuckFor := map[string]*corev1.Pod{}
	for _, pod := range stuck {
		for _, node := range namedNodes(&pod.Spec, corev1.NodeSelectorOpIn) {
			if _, vacated := p.vacated[node]; !vacated {
				stuckFor[node] = pod
			}
		}
	}
	blocks := func(node string) bool {
		if !v.new.kind().PerNode {
			return len(stuck) > 0 && p.admits(stuck[0], node)
		}
		pod := stuckFor[node]
		delete(stuckFor, node)
		return pod != nil && p.admits(pod, node)
	}
	scheduled := slices.DeleteFunc(slices.Clone(v.oldPods), func(pod *corev1.Pod) bool { return !isScheduled(pod) })
	// Where a new pod needs the room of several old ones, they must come from one node.
	slices.SortStableFunc(scheduled, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(readiness(a), readiness(b)), cmp.Compare(a.Spec.NodeName, b.Spec.NodeName))
	})
	for _, old := range scheduled {
		if len(pods) < limit && (overQuota || blocks(old.Spec.NodeName)) {
			pods = append(pods, old)
		}
	}
	if v.old.kind().HasOrdinals { // It can give up only its last pods.
		slices.SortFunc(scheduled, func(a, b *corev1.Pod) int { return cmp.Compare(ordinal(b), ordinal(a)) })
		return scheduled[:len(pods)]
	}
	return pods
}

// readiness sorts the pods that do not serve first.
func readiness(pod *corev1.Pod) int {
	if isReady(pod) {
		return 1
	}
	return 0
}

// lacksRoom reports whether the scheduler's reason is one that another pod's leaving can remove.
func lacksRoom(reason string) bool {
	return slices.ContainsFunc([]string{
		"free ports", "anti-affinity", "Insufficient", "Too many pods", "topology spread constraints",
		"ReadWriteOncePod", "no available disk", "max volume count",
	}, func(phrase string) bool { return strings.Contains(reason, phrase) })
}
