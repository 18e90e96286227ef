package handover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// whyNotReady says, in Kubernetes' own words, what keeps a pair's new pods from serving.
func (p *pacer) whyNotReady(v view) string {
	if v.new.kind().PerNode && v.new.size() == 0 {
		return fmt.Sprintf("%s: no node matches its selectors and tolerations", p.New)
	}
	lines := []string{fmt.Sprintf("%s has %d of %d pods available", p.New, v.available(), p.wanted(v))}
	if len(v.newPods) < v.new.size() && v.rejection != "" {
		lines = append(lines, v.rejection)
	}
	var told []string
	for _, pod := range v.newPods {
		const mostReasons = 5
		if reason := p.podProblem(v, pod); reason != "" && !slices.Contains(told, reason) && len(told) < mostReasons {
			told = append(told, reason)
			lines = append(lines, fmt.Sprintf("pod %s: %s", pod.Name, reason))
		}
	}
	if p.Unbridged != "" {
		lines = append(lines, fmt.Sprintf("Service/%s cannot select old and new pods at once, so old pods cannot make way without --allow-downtime", p.Unbridged))
	}
	return strings.Join(lines, "\n  ")
}

func (p *pacer) podProblem(v view, pod *corev1.Pod) string {
	switch {
	case v.serving[pod.UID]:
		return ""
	case isReady(pod):
		return "it is not a ready endpoint of Service/" + strings.Join(p.Services, ", Service/")
	case !isScheduled(pod):
		return cmp.Or(podCondition(pod, corev1.PodScheduled).Message, "it has not been scheduled")
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			return strings.TrimSuffix(fmt.Sprintf("container %s: %s: %s", container.Name, waiting.Reason, waiting.Message), ": ")
		}
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("container %s: %s, exit code %d", container.Name, ended.Reason, ended.ExitCode)
		}
	}
	return cmp.Or(podCondition(pod, corev1.PodReady).Message, "it has not started")
}
