package release

import (
	"fmt"
	"hash/crc32"
	"slices"
)

// Names finds objects by name.
type Names map[place][]*Object

// place is a name in one namespace, in none, or in all of them.
type place struct {
	name, namespace string
	anywhere        bool
}

// ByName indexes objects.
func ByName(objects []*Object) Names {
	names := make(Names, 2*len(objects))
	for _, o := range objects {
		names.Add(o)
	}
	return names
}

// Add indexes one more object.
func (n Names) Add(o *Object) {
	for _, p := range []place{{name: o.Name(), namespace: o.Namespace()}, {name: o.Name(), anywhere: true}} {
		n[p] = append(n[p], o)
	}
}

// All returns the objects of that name that may be in the namespace. An absent namespace matches any.
func (n Names) All(name, namespace string) []*Object {
	if namespace == "" {
		return n[place{name: name, anywhere: true}]
	}
	return slices.Concat(n[place{name: name, namespace: namespace}], n[place{name: name}])
}

// Find returns the first of those that is still in the release, or nil.
func (n Names) Find(name, namespace string) *Object {
	for _, o := range n.All(name, namespace) {
		if !o.removed {
			return o
		}
	}
	return nil
}

// Free returns name, or the first of name-2, name-3 and so on that is not taken in the namespace.
func (n Names) Free(name, namespace string) string {
	free := name
	for i := 2; n.Find(free, namespace) != nil; i++ {
		free = ShortName(name, fmt.Sprintf("-%d", i))
	}
	return free
}

// maxShortName bounds label values and the names of Services.
const maxShortName = 63

// ShortName joins a name and a suffix within maxShortName, and keeps long names distinct.
func ShortName(name, suffix string) string {
	if len(name)+len(suffix) <= maxShortName {
		return name + suffix
	}
	tail := fmt.Sprintf("%08x%s", crc32.ChecksumIEEE([]byte(name)), suffix)
	return name[:maxShortName-len(tail)] + tail
}
