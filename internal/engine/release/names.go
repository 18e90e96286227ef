package release

import "slices"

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
