package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// AllContainers is the name that stands for every container of a list.
const AllContainers = "*"

// ContainerLists are the fields of a pod's spec that hold containers.
var ContainerLists = []string{"initContainers", "containers"}

// setKey is the merge key of a list of scalars that a patch adds to.
const setKey = "*"

// ProbeHandlers are the ways to probe a container. A probe has one.
var ProbeHandlers = []string{"exec", "httpGet", "tcpSocket", "grpc"}

// Merger applies strategic merge patches that have passed Check.
type Merger struct {
	// Removed names containers that a patch may mention although they are gone.
	Removed []string
	// QuoteFractions writes a quantity such as 0.5 as a string, the only way that a custom resource takes it.
	QuoteFractions bool

	trail
	changed bool
}

// Merge edits target in place.
func (m *Merger) Merge(target, patch *yamldoc.Node, typ kubeschema.Type) (changed bool, faults []Fault) {
	m.trail, m.changed = trail{root: typ}, false
	m.merge(target, patch, typ)
	return m.changed, m.faults
}

// AddSidecars adds the bare names of a pod template patch's new containers, so
// that * reaches them whichever patch comes first.
func AddSidecars(template, patch *yamldoc.Node) {
	for _, list := range ContainerLists {
		for _, entry := range patch.Get("spec", list).Items() {
			if addsContainer(entry) && len(matches(template.Get("spec", list), entry, "name")) == 0 {
				template.Ensure("spec", list).Append(yamldoc.NewMap().With("name", entry.Get("name")))
			}
		}
	}
}

func addsContainer(entry *yamldoc.Node) bool {
	name := entry.Get("name").Text()
	return entry.Get("image").Text() != "" && name != AllContainers && directive(entry) != directiveDelete
}

func (m *Merger) note(changed bool) { m.changed = m.changed || changed }

func (m *Merger) merge(target, patch *yamldoc.Node, typ kubeschema.Type) {
	mergeKey, itemType := listType(m.root, typ)
	switch {
	case patch.Type() == yamldoc.Map && target.Type() == yamldoc.Map && directive(patch) != directiveReplace:
		m.mergeFields(target, patch, typ)
	case patch.Type() == yamldoc.List && mergeKey != "" && !slices.ContainsFunc(patch.Items(), isReplaceMarker):
		m.mergeItems(target, patch, mergeKey, itemType)
	default:
		m.note(target.Assign(m.fresh(patch, typ)))
	}
}

// fresh returns the value that a patch stands for where there is nothing to merge into.
func (m *Merger) fresh(patch *yamldoc.Node, typ kubeschema.Type) *yamldoc.Node {
	defer func(changed bool) { m.changed = changed }(m.changed)
	switch patch.Type() {
	case yamldoc.Map:
		value := yamldoc.NewMap()
		m.mergeFields(value, patch, typ)
		return value
	case yamldoc.List:
		_, itemType, _ := typ.List()
		value := yamldoc.From([]any{})
		for i, item := range patch.Items() {
			m.enterItem(i)
			switch {
			case isReplaceMarker(item) || directive(item) == directiveDelete:
			case itemType == kubeschema.Container && !addsContainer(item):
				m.fail("a container in a list that is replaced needs its own name and an image", "add them")
			default:
				value.Append(m.fresh(item, itemType))
			}
			m.leave()
		}
		return value
	default:
		if _, whole := patch.Int(); m.QuoteFractions && typ == kubeschema.Quantity && !whole {
			return yamldoc.From(patch.Text())
		}
		return patch
	}
}

func (m *Merger) mergeFields(target, patch *yamldoc.Node, typ kubeschema.Type) {
	if retained := patch.Get(retainKeysKey); retained.Exists() {
		m.note(target.DeleteFunc(func(field *yamldoc.Node) bool { return !slices.Contains(retained.Strings(), field.Key()) }))
	}
	for _, field := range patch.Fields() {
		key := field.Key()
		fieldType, _ := typ.Field(key)
		switch {
		case key == directiveKey || key == retainKeysKey:
		case !field.Exists() || directive(field) == directiveDelete:
			m.note(target.Delete(key))
		case !target.Get(key).Exists() && onlyDeletes(field): // an empty probe or source would be invalid
		default:
			if isAlternative(typ, key) {
				m.note(target.DeleteFunc(func(other *yamldoc.Node) bool {
					return patch.Get(other.Key()) == nil && isAlternative(typ, other.Key())
				}))
			}
			m.enter(key)
			if existing := target.Get(key); existing != nil {
				m.merge(existing, field, fieldType)
			} else {
				value := yamldoc.From(nil)
				if m.merge(value, field, fieldType); value.Exists() {
					target.Set(key, value)
				}
			}
			m.leave()
		}
	}
}

// onlyDeletes reports whether a patch removes fields and sets none.
func onlyDeletes(patch *yamldoc.Node) bool {
	return !patch.Exists() || directive(patch) == directiveDelete ||
		len(patch.Fields()) > 0 && !slices.ContainsFunc(patch.Fields(), func(field *yamldoc.Node) bool { return !onlyDeletes(field) })
}

// isAlternative reports whether a field is one of several that Kubernetes
// allows only one of. Setting it drops the others, as a user means it to.
func isAlternative(typ kubeschema.Type, key string) bool {
	switch typ {
	case "v1.EnvVar", "v1.Volume":
		return key != "name"
	case "v1.EnvVarSource", "v1.LifecycleHandler":
		return true
	case "v1.Probe":
		return slices.Contains(ProbeHandlers, key)
	}
	return false
}

func (m *Merger) mergeItems(target, patch *yamldoc.Node, mergeKey string, itemType kubeschema.Type) {
	isContainer := itemType == kubeschema.Container
	forAll := func(item *yamldoc.Node) bool { return isContainer && item.Get("name").Text() == AllContainers }
	// What is said of all containers goes first, so that a named entry wins.
	for _, wildcards := range []bool{true, false} {
		for i, item := range patch.Items() {
			if forAll(item) != wildcards {
				continue
			}
			found := matches(target, item, mergeKey)
			if wildcards {
				found = slices.Clone(target.Items())
			}
			m.enterItem(i)
			switch {
			case len(found) == 0 && isContainer && !addsContainer(item):
				if !wildcards {
					m.unknownContainer(target, item.Get("name").Text())
				}
			case directive(item) == directiveDelete:
				m.note(target.DeleteFunc(func(entry *yamldoc.Node) bool { return slices.Contains(found, entry) }))
			case len(found) == 0:
				target.Append(m.fresh(item, itemType))
				m.changed = true
			default:
				for _, entry := range found {
					m.mergeEntry(entry, item, itemType, wildcards)
				}
			}
			m.leave()
		}
	}
}

func (m *Merger) mergeEntry(entry, item *yamldoc.Node, itemType kubeschema.Type, keepName bool) {
	if itemType == tolerationType { // It says all: without tolerationSeconds it is unbounded.
		m.note(entry.Assign(m.fresh(item, itemType)))
		return
	}
	if keepName {
		item = item.Clone()
		item.Set("name", entry.Get("name"))
	}
	m.merge(entry, item, itemType)
}

func (m *Merger) unknownContainer(containers *yamldoc.Node, name string) {
	if slices.Contains(m.Removed, name) {
		return
	}
	names := []string{}
	for _, container := range containers.Items() {
		names = append(names, container.Get("name").Text())
	}
	m.fail(fmt.Sprintf("no container is named %q; the list has %s", name, cmp.Or(spelling.List(names), "none")),
		`use one of those, or "*" for all; give an image to add a sidecar`)
}

// secondKeys tell apart entries that share their merge key: TCP and UDP on one port.
var secondKeys = map[string]struct{ key, fallback string }{
	"containerPort": {"protocol", "TCP"},
	"port":          {"protocol", "TCP"},
	"topologyKey":   {"whenUnsatisfiable", "DoNotSchedule"},
}

// matches returns the entries of a list that an item of a patch is about.
func matches(list, item *yamldoc.Node, mergeKey string) (found []*yamldoc.Node) {
	for _, entry := range list.Items() {
		if sameKey(entry, item, mergeKey) {
			found = append(found, entry)
		}
	}
	second, has := secondKeys[mergeKey]
	// Another protocol is another port, but another whenUnsatisfiable is an edit to the one constraint.
	if !has || len(found) == 1 && (!item.Get(second.key).Exists() || mergeKey == "topologyKey") {
		return found
	}
	return slices.DeleteFunc(found, func(entry *yamldoc.Node) bool {
		return cmp.Or(entry.Get(second.key).Text(), second.fallback) != cmp.Or(item.Get(second.key).Text(), second.fallback)
	})
}

func sameKey(a, b *yamldoc.Node, mergeKey string) bool {
	switch mergeKey {
	case setKey:
		return a.Equal(b)
	case tolerationKey:
		return toleratedTaint(a) == toleratedTaint(b)
	}
	return a.Get(mergeKey).Equal(b.Get(mergeKey))
}
