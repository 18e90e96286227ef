package release

import (
	"slices"
	"strings"
)

func (o *Object) RunsOn(events ...string) bool { return listsAny(o.Hook, events...) }

func (o *Object) RunsOnInstallOrUpgrade() bool {
	return o.RunsOn("pre-install", "post-install", "pre-upgrade", "post-upgrade")
}

// KeepsCompletedPods reports whether a Job's pods stay after they have succeeded.
func (w *Workload) KeepsCompletedPods() bool {
	job := w.Node.Get(w.Kind.TemplatePath[:len(w.Kind.TemplatePath)-1]...)
	return !job.Get("ttlSecondsAfterFinished").Exists() && w.Spec().Get("successfulJobsHistoryLimit").Text() != "0" && !w.deletedOnSuccess()
}

func (o *Object) deletedOnSuccess() bool {
	return listsAny(o.Annotation("helm.sh/hook-delete-policy"), "hook-succeeded")
}

// listsAny reads an annotation's list as Helm does.
func listsAny(list string, words ...string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(word string) bool {
		return slices.Contains(words, strings.ToLower(strings.TrimSpace(word)))
	})
}

func (w *Workload) IsTestPod() bool {
	return w.Hook != "" && (w.Kind == Pod || w.Kind == Job) && w.IsTest()
}

func (o *Object) IsTest() bool { return o.RunsOn("test", "test-success") }

// RunsBesideRelease reports whether the object is a hook that runs while the release's own pods do.
func (o *Object) RunsBesideRelease() bool {
	return o.IsTest() || o.RunsOn("post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete")
}
