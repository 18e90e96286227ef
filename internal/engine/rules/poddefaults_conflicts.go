package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/merge"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// A chart can decide a field without setting it: `priority` decides priorityClassName, and a limit the
// request. This file takes such fields out of a patch of defaults.

// defaultsFilter is one patch of defaults on its way to one pod.
type defaultsFilter struct {
	*podDefaulter
	// chart has no defaults yet, while filled has those of the more exact settings.
	chart   *release.Workload
	filled  *yamldoc.Node
	leftOut finding.List
}

// dropConflicts edits a patch from merge.Unset, and returns a note for each field that it took out.
func (d *podDefaulter) dropConflicts(chart *release.Workload, filled, patch *yamldoc.Node) finding.List {
	f := defaultsFilter{podDefaulter: d, chart: chart, filled: filled}
	spec := patch.Get("spec")
	f.dropUnsupported(patch)
	for _, requirement := range chart.Selector().Requirements() {
		f.drop(patch.Get("metadata", "labels"), "its selector reads that label", requirement.Key)
	}
	f.dropCoupledFields(spec, chart.PodSpec())
	f.dropPlacementConflicts(spec)
	f.keepInherited(spec)
	f.dropSecurityConflicts(spec, chart.Containers()...)
	if slices.ContainsFunc(chart.Containers(), func(container *yamldoc.Node) bool { return container.Get("resources").Len() > 0 }) {
		f.drop(spec, "its containers have resources", "resources")
	}
	f.dropResourceConflicts(spec, chart.PodSpec(), filled.Get("spec"))
	for _, list := range merge.ContainerLists {
		for _, entry := range spec.Get(list).Items() {
			name := entry.Get("name").Text()
			f.dropContainerConflicts(entry, chart.PodSpec().Get(list).Named(name), filled.Get("spec", list).Named(name), spec)
		}
	}
	return f.leftOut
}

// drop takes keys out of a map of the patch, if there is a reason.
func (f *defaultsFilter) drop(from *yamldoc.Node, reason string, keys ...string) {
	for _, key := range keys {
		if reason != "" && from.Delete(key) {
			f.note(key, reason)
		}
	}
}

func (f *defaultsFilter) note(what, reason string) {
	note := finding.PodDefaultLeftOut.New(f.chart.String(), "", f.chart.Name(), what, reason)
	if f.chart.Hook != "" || !f.chart.Kind.Reshapable() || !f.chart.AppliedByHelm() { // podTemplate may not reach it.
		note.Remedy = "set it with one of reshape.patches"
	}
	if !slices.Contains(f.leftOut, note) {
		f.leftOut.Add(note)
	}
}

// dropUnsupported leaves a custom resource what it has a field for. What the operator gives its own containers cannot be seen.
func (f *defaultsFilter) dropUnsupported(patch *yamldoc.Node) {
	if f.chart.AppliedByHelm() {
		return
	}
	for _, list := range merge.ContainerLists {
		if patch.Get("spec", list).DeleteFunc(func(entry *yamldoc.Node) bool {
			return f.chart.IsPartial(f.chart.PodSpec().Get(list).Named(entry.Get("name").Text()))
		}) {
			f.note("container fields", "its operator defines the containers")
		}
	}
	for _, section := range patch.Fields() {
		for _, field := range slices.Clone(section.Fields()) {
			if len(f.chart.UnsupportedFields(yamldoc.NewMap().With(section.Key(), yamldoc.NewMap().With(field.Key(), field)))) > 0 {
				f.drop(section, "it has no field for that", field.Key())
			}
		}
	}
}

// coupledFields are the fields of a pod's spec that Kubernetes accepts only if those on each side agree.
var coupledFields = [][2][]string{
	{{"priorityClassName"}, {"priority", "preemptionPolicy"}},
	{{"serviceAccountName"}, {"serviceAccount"}},
	{{"runtimeClassName"}, {"overhead"}},
	{{"shareProcessNamespace"}, {"hostPID"}},
	{{"hostUsers"}, {"hostNetwork", "hostPID", "hostIPC"}},
}

func (f *defaultsFilter) dropCoupledFields(spec, own *yamldoc.Node) {
	for _, sides := range coupledFields {
		for i, side := range sides {
			for _, key := range side {
				// These are off by default, but for hostUsers.
				if value := own.Get(key).Text(); value != "" && (value != "false" || key == "hostUsers") {
					f.drop(spec, "it sets "+key, sides[1-i]...)
				}
			}
		}
	}
}

func (f *defaultsFilter) dropPlacementConflicts(spec *yamldoc.Node) {
	var reason string
	switch w := f.chart; {
	case wantedKind(w).PerNode:
		f.drop(spec, "it is a DaemonSet", "nodeSelector", "affinity", spreadKey)
	case w.SelectsNodes() || runsOnWindows(w):
		reason = "it chooses its own nodes"
	case w.Device() != "":
		reason = "it needs the nodes that have " + w.Device()
	case len(w.RequiredAffinity()) > 0:
		reason = "required affinity decides where its pods go"
	}
	f.drop(spec, reason, "nodeSelector")
	f.drop(spec.Get("affinity"), reason, "nodeAffinity")

	// What is left of the chart's own choice is about systems, architectures, and nodes to avoid or prefer.
	own, added := nodeLabelsRead(f.chart.PodSpec()), spec.Get("affinity", "nodeAffinity")
	for _, label := range slices.Clone(spec.Get("nodeSelector").Fields()) {
		if own[stableLabel(label.Key())] {
			f.drop(spec.Get("nodeSelector"), "it chooses nodes by that label", label.Key())
		}
	}
	for node := range added.Walk() {
		if node.Key() == "key" && own[stableLabel(node.Text())] {
			f.drop(spec.Get("affinity"), "it chooses nodes by "+node.Text(), "nodeAffinity")
		}
	}
}

func stableLabel(key string) string { return strings.TrimPrefix(key, "beta.") }

func nodeLabelsRead(spec *yamldoc.Node) map[string]bool {
	keys := map[string]bool{}
	for _, label := range spec.Get("nodeSelector").Fields() {
		keys[stableLabel(label.Key())] = true
	}
	for node := range spec.Get("affinity", "nodeAffinity").Walk() {
		if node.Key() == "key" {
			keys[stableLabel(node.Text())] = true
		}
	}
	return keys
}

func runsOnWindows(w *release.Workload) bool {
	return cmp.Or(w.PodSpec().Get("os", "name").Text(), w.PodSpec().Get("nodeSelector", "kubernetes.io/os").Text()) == "windows"
}

// dropSecurityConflicts edits the securityContext that the patch gives a pod or a container, and so those containers.
func (f *defaultsFilter) dropSecurityConflicts(patch *yamldoc.Node, containers ...*yamldoc.Node) {
	added := patch.Get("securityContext")
	if added == nil {
		return
	}
	if runsOnWindows(f.chart) {
		f.drop(patch, "it runs on Windows", "securityContext")
	}
	for _, annotation := range f.chart.Template().Get("metadata", "annotations").Fields() {
		for field, prefix := range map[string]string{"appArmorProfile": "apparmor.security.", "seccompProfile": "seccomp.security."} {
			if strings.Contains(annotation.Key(), prefix) {
				f.drop(added, "an annotation chooses the profile", field)
			}
		}
	}
	for _, holder := range append([]*yamldoc.Node{f.chart.PodSpec()}, containers...) {
		own := holder.Get("securityContext")
		switch {
		case own.Get("privileged").IsTrue() || slices.ContainsFunc(own.Get("capabilities", "add").Strings(), isAdminCapability):
			f.drop(patch, "it has a privileged container", "securityContext")
		case own.Get("runAsUser").Text() == "0" || own.Get("runAsNonRoot").Text() == "false":
			f.drop(added, "it runs as root", "runAsNonRoot", "runAsUser", "runAsGroup")
		case own.Get("runAsNonRoot").IsTrue() && added.Get("runAsUser").Text() == "0":
			f.drop(added, "it must not run as root", "runAsUser")
		}
		if own.Get("allowPrivilegeEscalation").Text() == "false" {
			f.drop(added, "it forbids privilege escalation", "privileged")
		}
	}
}

func isAdminCapability(name string) bool { return strings.TrimPrefix(name, "CAP_") == "SYS_ADMIN" }

func (f *defaultsFilter) dropContainerConflicts(entry, own, filled, spec *yamldoc.Node) {
	pod := f.chart.PodSpec()
	// A container's field would win over the pod's.
	entry.Get("securityContext").DeleteFunc(func(field *yamldoc.Node) bool { return pod.Get("securityContext", field.Key()).Exists() })
	f.dropSecurityConflicts(entry, own)
	if pod.Get("resources").Len() > 0 {
		f.drop(entry, "the pod as a whole has resources", "resources")
	}
	f.dropResourceConflicts(entry, own, filled)
	for _, key := range probes {
		if !slices.ContainsFunc(merge.ProbeHandlers, func(handler string) bool { return cmp.Or(entry.Get(key, handler), filled.Get(key, handler)).Exists() }) {
			entry.Delete(key) // Timings alone are no probe.
		}
	}
	entry.Get("env").DeleteFunc(func(variable *yamldoc.Node) bool { return f.mayImport(own, variable.Get("name").Text()) })
	entry.Get("volumeMounts").DeleteFunc(func(mount *yamldoc.Node) bool {
		return mountsAt(filled, mount.Get("mountPath").Text()) || !f.addsVolume(mount.Get("name").Text(), spec)
	})
}

// mountsAt allows for other spellings of the directory, which Kubernetes accepts and mounts over each other.
func mountsAt(container *yamldoc.Node, directory string) bool {
	return slices.ContainsFunc(container.Get("volumeMounts").Items(), func(mount *yamldoc.Node) bool {
		return path.Clean(mount.Get("mountPath").Text()) == path.Clean(directory)
	})
}

// addsVolume reports whether a volume comes from the defaults. The chart's own of that name may hold anything.
func (f *defaultsFilter) addsVolume(name string, spec *yamldoc.Node) bool {
	isClaim := func(claim *yamldoc.Node) bool { return claim.Get("metadata", "name").Text() == name }
	switch {
	case f.chart.PodSpec().Get("volumes").Named(name) != nil || slices.ContainsFunc(f.chart.Spec().Get("volumeClaimTemplates").Items(), isClaim):
		f.note("mount of "+name, "it has its own volume of that name")
	case cmp.Or(spec.Get("volumes").Named(name), f.filled.Get("spec", "volumes").Named(name)) == nil:
		f.note("mount of "+name, "the same podDefaults give it no such volume")
	default:
		return true
	}
	return false
}

// mayImport reports whether a container's envFrom may give a variable, which env would win over.
func (f *defaultsFilter) mayImport(container *yamldoc.Node, variable string) bool {
	return slices.ContainsFunc(container.Get("envFrom").Items(), func(from *yamldoc.Node) bool {
		key, fits := strings.CutPrefix(variable, from.Get("prefix").Text())
		kind, name := "ConfigMap", from.Get("configMapRef", "name").Text()
		if name == "" {
			kind, name = "Secret", from.Get("secretRef", "name").Text()
		}
		source := f.find(kind, name, f.chart)
		if fits && source == nil {
			f.note(variable, kind+"/"+name+", which is not in the release, may set it")
		}
		return fits && (source == nil || cmp.Or(source.Node.Get("data", key), source.Node.Get("stringData", key)) != nil)
	})
}
