package argocd

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// delayLocalServices applies a Service that the settings make Local only after its DaemonSet has a
// ready pod on every node. On a first sync the Service is missing until then, so nothing that comes
// earlier may wait for it.
func delayLocalServices(before, after *release.Release) error {
	rendered := release.ByName(before.Objects("", "Service"))
	for _, service := range after.Services() {
		original := rendered.Find(service.Name(), service.Namespace())
		if original == nil || !dropsTraffic(service) || dropsTraffic(release.Service{Object: original}) {
			continue
		}
		for daemonSet := range after.Select(service.Scope()) {
			from, to := wave(service.Object), wave(daemonSet.Object)+1
			if !daemonSet.Kind.PerNode || from >= to {
				continue
			}
			for _, w := range after.Workloads {
				if inSyncPhase(w.Object) && !isCronJob(w) && from <= wave(w.Object) && wave(w.Object) < to && namesService(after, w, service) {
					return fmt.Errorf(`%s must not turn Local until %s is ready, yet %s names it, and may not start without it; set the plugin parameter syncWaves to "false", and make the Service Local in a sync of its own`, service, daemonSet, w)
				}
			}
			setWave(service.Object, to)
			for _, o := range after.Regular() {
				if inSyncPhase(o) && wave(o) < to && (isRoute(o) || bindsOnSchedule(after, o)) {
					setWave(o, to)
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

// namesService finds NAMESPACE/SERVICE, which is how an ingress controller is told of its own Service, or
// a client's host name. The Service's own pods cannot wait for an answer from it, so they are no clients.
func namesService(r *release.Release, w *release.Workload, service release.Service) bool {
	name, namespace := regexp.QuoteMeta(service.Name()), `(\$\(\w+\)|`+regexp.QuoteMeta(service.Namespace())+`)`
	pattern := `(^|=)` + namespace + `/` + name + `$`
	if !service.Scope().Matches(w) {
		pattern += `|(^|=)` + name + `$|//` + name + `($|[^-.\w])|(^|[^-.\w])` + name + `(:\d|\.` + namespace + `)`
	}
	return slices.ContainsFunc(configuration(r, w), regexp.MustCompile(pattern).MatchString)
}

// configuration returns a pod's arguments and variables, and the data of the ConfigMaps and Secrets that it names.
func configuration(r *release.Release, w *release.Workload) (texts []string) {
	for _, container := range w.Containers() {
		texts = slices.Concat(texts, container.Get("command").Strings(), container.Get("args").Strings())
		for _, variable := range container.Get("env").Items() {
			texts = append(texts, variable.Get("value").Text())
		}
	}
	named := map[string]bool{}
	for node := range w.PodSpec().Walk() {
		named[node.Text()] = true
	}
	for _, o := range slices.Concat(r.Objects("", "ConfigMap"), r.Objects("", "Secret")) {
		if !named[o.Name()] {
			continue
		}
		for _, entry := range slices.Concat(o.Node.Get("data").Fields(), o.Node.Get("stringData").Fields()) {
			decoded, _ := base64.StdEncoding.DecodeString(entry.Text()) // Only a Secret's data is encoded.
			texts = append(texts, entry.Text(), string(decoded))
		}
	}
	return texts
}

// isRoute is true for what is not healthy while its Service is missing.
func isRoute(o *release.Object) bool {
	return o.Kind() == "Ingress" || strings.HasSuffix(o.Kind(), "Route")
}

// bindsOnSchedule is true for a PVC that only CronJobs mount. It may be Pending, and so hold up its wave, until one runs.
func bindsOnSchedule(r *release.Release, o *release.Object) (binds bool) {
	if o.Kind() != "PersistentVolumeClaim" {
		return false
	}
	for _, w := range r.Workloads {
		for _, volume := range w.PodSpec().Get("volumes").Items() {
			if volume.Get("persistentVolumeClaim", "claimName").Text() != o.Name() {
				continue
			}
			if binds = isCronJob(w); !binds {
				return false
			}
		}
	}
	return binds
}

func isCronJob(w *release.Workload) bool { return w.Kind.Name == "CronJob" }
