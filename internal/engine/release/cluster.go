package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Cluster is what is known of the cluster that a release goes to. The zero value knows nothing.
type Cluster struct {
	// Namespace is that of the objects which name none.
	Namespace string
	// Version is the server's minor version, as in 34, or 0 if it is not known.
	Version int
	// Stored are the revisions whose pods may be running, the newest first.
	Stored []*Release
	// PDBsForbidden holds the namespaces in which the user may not create one.
	PDBsForbidden map[string]bool
	// Nodes is nil if they are not known.
	Nodes []*Node
	// Workloads are those that run under the names of the release's own.
	Workloads []*Workload
	// CustomResources are the release's own as they run, where their kind is immutable.
	CustomResources []*Object
	// Pods and Services are all in the release's namespaces, and PDBs those that are not its own.
	Pods     []*Workload
	Services []Service
	PDBs     []PDB
	// Snapshot is read only for check.
	Snapshot *Snapshot

	// byName indexes Workloads, and is built again when their number is no longer indexed.
	byName  map[place][]*Workload
	indexed int
}

// Live returns the workload for an object that was read from a cluster.
func Live(node *yamldoc.Node) *Workload {
	kind := KindNamed(node.Get("kind").Text())
	return &Workload{Object: &Object{Node: node}, Kind: kind, ChartKind: kind, Definition: ownObject}
}

func (c *Cluster) NamespaceOf(o *Object) string { return cmp.Or(o.Namespace(), c.Namespace) }

// The minor versions from which the API server keeps a field by default.
const (
	SinceSpreadMatchLabelKeys      = 27
	SinceEvictionPolicy            = 27
	SinceAffinityMatchLabelKeys    = 31
	SinceTrafficDistribution       = 31
	SincePreferSame                = 34
	SinceStatefulSetMaxUnavailable = 37
)

// Before reports whether the server is known to be older than a minor version.
func (c *Cluster) Before(version int) bool { return c.Version > 0 && c.Version < version }

// ParseVersion returns the minor version of one such as v1.34.3-eks.
func ParseVersion(text string) (minor int, err error) {
	if _, err = fmt.Sscanf(strings.TrimPrefix(text, "v"), "1.%d", &minor); err != nil {
		return 0, fmt.Errorf("%q is not a Kubernetes version, such as 1.34", text)
	}
	return minor, nil
}

// Running returns the workload of a kind that runs under w's name, or nil.
func (c *Cluster) Running(w *Workload, kind *Kind) *Workload {
	if c.indexed != len(c.Workloads) {
		c.byName, c.indexed = map[place][]*Workload{}, len(c.Workloads)
		for _, live := range c.Workloads {
			at := place{name: live.Name(), namespace: live.Namespace()}
			c.byName[at] = append(c.byName[at], live)
		}
	}
	return find(c.byName[place{name: w.Name(), namespace: c.NamespaceOf(w.Object)}], func(live *Workload) bool { return live.Kind == kind })
}

// RunningResource returns the custom resource that w is inside, as it runs, or nil.
func (c *Cluster) RunningResource(w *Workload) *Object {
	return find(c.CustomResources, func(live *Object) bool {
		return live.String() == w.String() && live.Namespace() == c.NamespaceOf(w.Resource())
	})
}

// RunningService returns the Service that runs under s's name. Its Object is nil if there is none.
func (c *Cluster) RunningService(s Service) Service {
	return find(c.Services, func(live Service) bool {
		return live.Name() == s.Name() && c.NamespaceOf(live.Object) == c.NamespaceOf(s.Object)
	})
}

// ExternalPDB returns a PDB from outside the release that covers the workload's pods, or nil.
func (c *Cluster) ExternalPDB(w *Workload) *Object {
	return find(c.PDBs, func(pdb PDB) bool { return pdb.Namespace() == c.NamespaceOf(w.Object) && pdb.Scope().Matches(w) }).Object
}

// Node returns the node of that name, or nil.
func (c *Cluster) Node(name string) *Node {
	return find(c.Nodes, func(n *Node) bool { return n.Name == name })
}

// EligibleNodes returns those that the workload's pods may run on, cordoned and unready ones included.
func (c *Cluster) EligibleNodes(w *Workload) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.Eligible(w) })
}

// HasOneEligibleNode reports whether the pod's spec or the known nodes leave it exactly one.
func (c *Cluster) HasOneEligibleNode(w *Workload) bool {
	return w.OnlyNode() != "" || len(c.EligibleNodes(w)) == 1
}

func find[T any](items []T, match func(T) bool) (found T) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return found
}
