package argocd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

const (
	syncOptionsAnnotation = "argocd.argoproj.io/sync-options"
	syncWaveAnnotation    = "argocd.argoproj.io/sync-wave"
	hookAnnotation        = "argocd.argoproj.io/hook"
	// warningAnnotation is there because Argo CD shows nothing that a successful plugin prints.
	warningAnnotation = "helm-reshape/switch-warning"
)

// OrderSync annotates the reshaped manifests so that, when a workload changes kind, Argo CD removes the
// old one only once the new one is healthy. A plugin cannot see the cluster, so every render has to be
// ready for a switch. rendered are the manifests as the chart made them.
func (a *Application) OrderSync(rendered, reshaped []byte) ([]byte, error) {
	namespace := a.Args.Value("namespace")
	before, after := release.ReadWorkloads(rendered, namespace), release.ReadStored(reshaped, namespace)

	converted, convertedRunsAlone := false, false
	for _, w := range after.Workloads {
		if !w.Kind.Reshapable() {
			continue
		}
		if reason := runsAlone(before, after, w); reason != "" {
			annotate(w.Object, warningAnnotation, "A change of kind has downtime: the old pods are not kept, since "+reason+".")
			convertedRunsAlone = convertedRunsAlone || w.Converted()
			continue
		}
		pruneLast(w.Object)
		if obstacle := obstacleToOverlap(after, w); obstacle != "" {
			annotate(w.Object, warningAnnotation, "After a change of kind, "+obstacle+" may leave no room for new pods beside the old, and the sync then waits. Scale the old workload down, or delete it.")
		}
		converted = converted || w.Converted()
	}
	renderedServices := release.ByName(before.Objects("", "Service"))
	for _, service := range after.Services() {
		// A StatefulSet's pods need their DNS names for as long as they run.
		if service.Headless() && renderedServices.Find(service.Name(), service.Namespace()) == nil {
			pruneLast(service.Object)
		}
	}
	if a.syncWaves {
		firstPrune := slices.Min(waves(after))
		if err := delayLocalServices(before, after); err != nil {
			return nil, err
		}
		if converted && !convertedRunsAlone {
			applyBefore(after, firstPrune)
		}
	}
	return after.Bytes(0), nil
}

// pruneLast takes effect at a later sync, as Argo CD reads it from the live object.
func pruneLast(o *release.Object) {
	if options := o.Annotation(syncOptionsAnnotation); !strings.Contains(options, "PruneLast=") {
		annotate(o, syncOptionsAnnotation, strings.TrimPrefix(options+",PruneLast=true", ","))
	}
}

// runsAlone says why a workload's pods must not run beside those of another kind, or returns "".
func runsAlone(before, after *release.Release, w *release.Workload) string {
	old := w
	for _, rendered := range before.Workloads {
		if w.Converted() && rendered.Kind == w.ChartKind && rendered.Name() == w.Name() && rendered.Namespace() == w.Namespace() {
			old = rendered
		}
	}
	recreates := old.Recreates() || w.Recreates()
	onePod := !old.Kind.PerNode && !w.Kind.PerNode && after.MaxReplicas(w) == 1
	for _, volume := range after.SharedVolumes(w) {
		if !volume.ReadOnly && (recreates || onePod && !old.Surges()) {
			return "they write to " + volume.Name + " alone"
		}
	}
	if onePod && recreates {
		return "the Recreate strategy keeps its one pod from running twice"
	}
	return ""
}

// obstacleToOverlap names what keeps old and new pods off one node, if the manifests show it.
func obstacleToOverlap(r *release.Release, w *release.Workload) string {
	for _, exclusion := range w.Exclusions() {
		if exclusion.Excludes(w) {
			return exclusion.String()
		}
	}
	return r.SingleNodeVolume(w)
}

// applyBefore moves the release, in its own order, to the waves before a given one. A workload that
// Argo CD made before the Application took up the plugin has no PruneLast, and is pruned in its old wave.
func applyBefore(r *release.Release, limit int) {
	offset := limit - 1 - slices.Max(waves(r))
	for _, o := range r.Parsed() {
		if inSyncPhase(o) && !copiesAnnotationsToPods(o) {
			setWave(o, wave(o)+offset)
		}
	}
}

// copiesAnnotationsToPods is true where a new wave would restart them.
func copiesAnnotationsToPods(o *release.Object) bool {
	return o.Group() == "opentelemetry.io" && o.Kind() != "Instrumentation" && o.Spec().Get("mode").Text() != "sidecar"
}

// inSyncPhase is false for the hooks that run before or after all else, or never.
func inSyncPhase(o *release.Object) bool {
	if phases := o.Annotation(hookAnnotation); phases != "" {
		return slices.Contains(strings.Split(strings.ReplaceAll(phases, " ", ""), ","), "Sync")
	}
	return o.Hook == "" || o.Hook == "crd-install"
}

// waves returns those of the sync phase, and the default one.
func waves(r *release.Release) []int {
	all := []int{0}
	for _, o := range r.Parsed() {
		if inSyncPhase(o) {
			all = append(all, wave(o))
		}
	}
	return all
}

// wave reads an object's wave as Argo CD does.
func wave(o *release.Object) int {
	for _, key := range []string{syncWaveAnnotation, "helm.sh/hook-weight"} {
		if number, err := strconv.Atoi(o.Annotation(key)); err == nil {
			return number
		}
	}
	return 0
}

func setWave(o *release.Object, wave int) { annotate(o, syncWaveAnnotation, strconv.Itoa(wave)) }

func annotate(o *release.Object, key, value string) {
	o.Node.Ensure("metadata", "annotations").Set(key, value)
}
