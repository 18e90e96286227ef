package argocd

import (
	"fmt"
	"regexp"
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

	converted, convertedSoleWriter := false, false
	for _, w := range after.Workloads {
		if !w.Kind.Reshapable() {
			continue
		}
		volume := exclusiveVolume(before, after, w)
		if volume == "" {
			pruneLast(w.Object)
		}
		if warning := switchWarning(after, w, volume); warning != "" {
			annotate(w.Object, warningAnnotation, warning)
		}
		converted = converted || w.Converted()
		convertedSoleWriter = convertedSoleWriter || w.Converted() && volume != ""
	}
	for _, service := range after.Services() {
		// A StatefulSet's pods need their DNS names for as long as they run.
		if service.Headless() && release.ByName(before.Objects("", "Service")).Find(service.Name(), service.Namespace()) == nil {
			pruneLast(service.Object)
		}
	}
	if a.syncWaves {
		firstPrune := slices.Min(waves(after))
		if err := delayLocalServices(before, after); err != nil {
			return nil, err
		}
		if converted && !convertedSoleWriter {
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

// exclusiveVolume returns one that the workload writes to, and which its Recreate strategy keeps from two revisions at once.
func exclusiveVolume(before, after *release.Release, w *release.Workload) string {
	recreates := w.Recreates() || w.Converted() && slices.ContainsFunc(before.Workloads, func(old *release.Workload) bool {
		return old.Kind == w.ChartKind && old.Name() == w.Name() && old.Namespace() == w.Namespace() && old.Recreates()
	})
	for _, volume := range after.SharedVolumes(w) {
		if recreates && !volume.ReadOnly {
			return volume.Name
		}
	}
	return ""
}

// switchWarning says what keeps old and new pods from running side by side, if the manifests show it.
func switchWarning(r *release.Release, w *release.Workload, exclusiveVolume string) string {
	if exclusiveVolume != "" {
		return "A change of kind has downtime: the old pods are not kept, since they write to " + exclusiveVolume + " alone."
	}
	obstacle := r.SingleNodeVolume(w)
	for _, exclusion := range w.Exclusions() {
		if exclusion.Excludes(w) {
			obstacle = exclusion.String()
		}
	}
	if obstacle == "" {
		return ""
	}
	return "After a change of kind, " + obstacle + " may leave no room for new pods beside the old, and the sync then waits. Scale the old workload down, or delete it."
}

// delayLocalServices applies a Service that the settings make Local only after its DaemonSet has a
// ready pod on every node.
func delayLocalServices(before, after *release.Release) error {
	asRendered := release.ByName(before.Objects("", "Service"))
	for _, service := range after.Services() {
		original := asRendered.Find(service.Name(), service.Namespace())
		if original == nil || !dropsTraffic(service) || dropsTraffic(release.Service{Object: original}) {
			continue
		}
		for w := range after.Select(service.Scope()) {
			if !w.Kind.PerNode || wave(service.Object) > wave(w.Object) {
				continue
			}
			if refersTo(w, service) {
				return fmt.Errorf(`%s must not turn Local until %s is ready, yet those pods name it, and may not start without it; set the plugin parameter syncWaves to "false", and make the Service Local in a sync of its own`, service, w)
			}
			setWave(service.Object, wave(w.Object)+1)
			// A route is not healthy while its Service is missing, which would stall a first sync.
			for _, o := range after.Regular() {
				if isRoute(o) && wave(o) < wave(service.Object) {
					setWave(o, wave(service.Object))
				}
			}
		}
	}
	return nil
}

func dropsTraffic(service release.Service) bool {
	return slices.ContainsFunc([]string{release.InternalPolicy, release.ExternalPolicy}, func(field string) bool {
		return service.IsLocal(field) && service.DropsIfLocal(field)
	})
}

// refersTo finds NAMESPACE/SERVICE in the pod, which is how an ingress controller is told of its own Service.
func refersTo(w *release.Workload, service release.Service) bool {
	reference := regexp.MustCompile(`(^|=)(\$\(\w+\)|` + regexp.QuoteMeta(service.Namespace()) + `)/` + regexp.QuoteMeta(service.Name()) + `$`)
	for _, container := range w.Containers() {
		for node := range container.Walk() {
			if node.Key() != "image" && reference.MatchString(node.Text()) {
				return true
			}
		}
	}
	return false
}

func isRoute(o *release.Object) bool {
	return o.Kind() == "Ingress" || strings.HasSuffix(o.Kind(), "Route")
}

// applyBefore moves the release, in its own order, to the waves before a given one. A workload that
// Argo CD made before the Application took up the plugin has no PruneLast, and is pruned in its old wave.
func applyBefore(r *release.Release, limit int) {
	offset := limit - 1 - slices.Max(waves(r))
	for _, o := range r.Parsed() {
		// The OpenTelemetry operator copies annotations to its pods, which would restart.
		if inSyncPhase(o) && o.Group() != "opentelemetry.io" {
			setWave(o, wave(o)+offset)
		}
	}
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
