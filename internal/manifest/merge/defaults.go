package merge

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// filledByField are the structs whose fields are independent. Any other, such as a seccomp profile
// or a node affinity, means something only as a whole, so a pod that has one keeps it as it is.
var filledByField = []kubeschema.Type{
	kubeschema.PodTemplate, "meta/v1.ObjectMeta", "v1.PodSpec", kubeschema.Container, "v1.ResourceRequirements",
	"v1.PodSecurityContext", "v1.SecurityContext", "v1.Affinity", "v1.PodDNSConfig", "v1.Probe", "v1.Lifecycle",
}

// filledByItem are the items of the lists that defaults add to. A pod that has any other list keeps it as it is.
var filledByItem = []kubeschema.Type{tolerationType, "v1.LocalObjectReference", "v1.EnvVar", "v1.Volume", "v1.VolumeMount", "v1.HostAlias"}

// CheckDefaults is Check for the defaults of a pod template, which neither delete anything nor add a container.
func CheckDefaults(defaults *yamldoc.Node) []Fault {
	t := trail{root: kubeschema.PodTemplate}
	t.check(defaults, kubeschema.PodTemplate)
	for node := range defaults.Walk() {
		if node.Key() == directiveKey || node.Key() == retainKeysKey {
			t.fail("has "+node.Key()+", but defaults take nothing from a chart", "move that part to podTemplate")
		}
	}
	for _, list := range ContainerLists {
		if slices.ContainsFunc(defaults.Get("spec", list).Items(), func(entry *yamldoc.Node) bool { return entry.Get("image").Exists() }) {
			t.path = []string{"spec", list}
			t.fail("has an image, but defaults add no container", "move it to podTemplate")
		}
	}
	return t.faults
}

// Unset returns the part of some defaults for which a pod template has no value, as a patch that names
// each container, or nil.
func Unset(template, defaults *yamldoc.Node) *yamldoc.Node {
	return unset(template, defaults, kubeschema.PodTemplate)
}

func unset(target, defaults *yamldoc.Node, typ kubeschema.Type) *yamldoc.Node {
	// Charts write "", {} and [] for a value that they were not given.
	isSet := target.Len() > 0 || target.Text() != ""
	mergeKey, itemType := listType(kubeschema.PodTemplate, typ)
	part := yamldoc.From(nil)
	switch hasFreeKeys := strings.HasPrefix(string(typ), "{}"); {
	case !defaults.Exists() || isSet && target.Type() != defaults.Type():
	case hasFreeKeys || slices.Contains(filledByField, typ):
		for _, field := range defaults.Fields() {
			fieldType, _ := typ.Field(field.Key())
			own := target.Get(field.Key())
			if hasFreeKeys && own != nil || isAlternative(typ, field.Key()) && hasAlternative(target, typ) {
				continue
			}
			if value := unset(own, field, fieldType); value != nil {
				part.Set(field.Key(), value)
			}
		}
	case itemType == kubeschema.Container:
		for _, container := range target.Items() {
			if value := unset(container, containerDefaults(container, defaults), itemType); value != nil && container.Get("name").Exists() {
				value.SetBefore(value.Fields()[0].Key(), "name", container.Get("name"))
				part.Append(value)
			}
		}
	case slices.Contains(filledByItem, itemType):
		for _, item := range defaults.Items() {
			if len(matches(target, item, mergeKey)) == 0 {
				part.Append(item)
			}
		}
	case !isSet && !defaults.Equal(target):
		return defaults.Clone()
	}
	if !part.Exists() {
		return nil
	}
	return part
}

func hasAlternative(target *yamldoc.Node, typ kubeschema.Type) bool {
	return slices.ContainsFunc(target.Fields(), func(field *yamldoc.Node) bool { return field.Exists() && isAlternative(typ, field.Key()) })
}

// containerDefaults merges the entries of a list that are about one container.
func containerDefaults(container, entries *yamldoc.Node) *yamldoc.Node {
	merged := yamldoc.NewMap()
	for _, name := range []string{AllContainers, container.Get("name").Text()} {
		for _, entry := range entries.Items() {
			if entry.Get("name").Text() == name {
				new(Merger).Merge(merged, entry, kubeschema.Container)
			}
		}
	}
	merged.Delete("name")
	return merged
}
