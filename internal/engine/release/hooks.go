package release

import (
	"iter"
	"slices"
	"strings"
)

// RunsOn reports whether the object is a hook for any of the events.
func (o *Object) RunsOn(events ...string) bool { return listsAny(o.Hook, events...) }

// Lingers reports whether a Job's pods stay after they have succeeded.
func (w *Workload) Lingers() bool {
	job := w.Node.Get(w.Kind.TemplatePath[:len(w.Kind.TemplatePath)-1]...)
	return !job.Get("ttlSecondsAfterFinished").Exists() && w.Spec().Get("successfulJobsHistoryLimit").Text() != "0" &&
		!listsAny(w.Annotation("helm.sh/hook-delete-policy"), "hook-succeeded")
}

// listsAny reads an annotation's list as Helm does.
func listsAny(list string, words ...string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(word string) bool {
		return slices.Contains(words, strings.ToLower(strings.TrimSpace(word)))
	})
}

// SelectHooks yields the hook Pods and Jobs whose pods are in scope.
func (r *Release) SelectHooks(scope Scope) iter.Seq[*Workload] {
	return r.pods.filter(scope, func(w *Workload) bool { return w.Hook != "" && !w.Kind.KeepsPods() && scope.Matches(w) })
}
