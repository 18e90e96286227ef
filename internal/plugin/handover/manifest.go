package handover

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// identity tells the objects of a release apart.
type identity struct {
	schema.GroupKind
	namespace, name string
}

func (id identity) String() string { return id.Kind + "/" + id.name }

func (id identity) isWorkload() bool {
	return id.is(id.Kind) && id.kind() != nil
}

// kind is nil for what makes no pods.
func (id identity) kind() *release.Kind { return release.KindNamed(id.Kind) }

func (id identity) is(kind string) bool {
	_, known := lingering[id.GroupKind]
	return known && id.Kind == kind
}

// object is one object of a manifest. Editing its node edits the manifest.
type object struct {
	identity
	*yamldoc.Node
	remove func()
}

func (o object) String() string { return o.identity.String() }

func (o object) podLabels() labels.Set {
	return o.Get("spec", "template", "metadata", "labels").StringMap()
}

// detached returns a copy as Helm stores it, which belongs to no manifest.
func (o object) detached() object {
	o.Node, o.remove = o.Clone(), nil
	if o.Get("metadata", "annotations").Delete(release.FilenameAnnotation) {
		o.Prune("metadata", "annotations")
	}
	return o
}

// manifest is the objects of one revision, without its hooks.
type manifest struct {
	stream  *yamldoc.Stream
	objects []object
	index   map[identity]object
}

// readManifest leaves documents that cannot be read as they are, for Helm to judge.
func readManifest(text []byte, namespace string) *manifest {
	stream, _ := yamldoc.Split(text)
	m := &manifest{stream: stream, index: map[identity]object{}}
	documents, _ := stream.Parse(func(*yamldoc.Document) bool { return true })
	for _, document := range documents {
		m.add(document.Root(), namespace, document.Remove)
	}
	return m
}

func (m *manifest) add(node *yamldoc.Node, namespace string, remove func()) {
	if items := node.Get("items"); items.Type() == yamldoc.List {
		for _, item := range items.Items() {
			m.add(item, namespace, func() { items.DeleteFunc(func(other *yamldoc.Node) bool { return other == item }) })
		}
		return
	}
	if !node.Get("kind").Exists() || node.Get("metadata", "annotations", release.HookAnnotation).Exists() {
		return
	}
	id := identity{GroupKind: versionOf(node).GroupKind(), namespace: namespace, name: node.Get("metadata", "name").Text()}
	if own := node.Get("metadata", "namespace").Text(); own != "" {
		id.namespace = own
	}
	if lingering[id.GroupKind].clusterWide {
		id.namespace = ""
	}
	o := object{identity: id, Node: node, remove: remove}
	m.objects, m.index[id] = append(m.objects, o), o
}

func versionOf(node *yamldoc.Node) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(node.Get("apiVersion").Text(), node.Get("kind").Text())
}

func (m *manifest) has(id identity) bool {
	_, found := m.index[id]
	return found
}

// keep removes the objects that wanted does not choose.
func (m *manifest) keep(wanted func(object) bool) {
	m.objects = slices.DeleteFunc(m.objects, func(o object) bool {
		if wanted(o) {
			return false
		}
		o.remove()
		delete(m.index, o.identity)
		return true
	})
}

func (m *manifest) bytes() []byte { return bytes.Join(m.stream.Pieces(), nil) }

// digest is the same for two renderings that give the same objects.
func (m *manifest) digest() string {
	hash := sha256.New()
	for _, o := range m.objects {
		_ = json.NewEncoder(hash).Encode(o.detached().Node) // Neither a node nor a hash can fail.
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// join puts manifests one after another. It adds nothing to the end of one that ends its last line,
// since a block scalar there would keep it.
func join(manifests ...[]byte) []byte {
	var joined []byte
	for _, text := range manifests {
		if len(joined) > 0 && len(text) > 0 {
			if !bytes.HasSuffix(joined, []byte("\n")) {
				joined = append(joined, '\n')
			}
			if !bytes.HasPrefix(text, []byte("---")) {
				joined = append(joined, "---\n"...)
			}
		}
		joined = append(joined, text...)
	}
	return joined
}

// decode reads a node, or an object from the dynamic client, into a Kubernetes type.
func decode[T any](source json.Marshaler) (*T, error) {
	data, err := source.MarshalJSON()
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, json.Unmarshal(data, typed)
}
