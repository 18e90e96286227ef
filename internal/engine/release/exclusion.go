package release

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
)

// Exclusion is one reason for the scheduler to keep other pods away from a pod:
// a host port, or a required anti-affinity term.
type Exclusion struct {
	Owner *Workload
	// TopologyKey is the node label whose value the pods cannot share.
	TopologyKey string
	// Term is nil for a host port.
	Term *Term

	port  hostPort
	scope Scope
}

type hostPort struct {
	// number has the protocol too, as in 80/TCP.
	number string
	// ip is "" for all of the node's addresses.
	ip string
}

func (p hostPort) conflictsWith(other hostPort) bool {
	return p.number == other.number && (p.ip == other.ip || p.ip == "" || other.ip == "")
}

// hostPorts returns those that the scheduler reserves.
func (w *Workload) hostPorts() (ports []hostPort) {
	for _, container := range w.RunningContainers() {
		for _, port := range container.Get("ports").Items() {
			number, _ := port.Get("hostPort").Int()
			if number == 0 && w.PodSpec().Get("hostNetwork").IsTrue() {
				number, _ = port.Get("containerPort").Int()
			}
			ip := port.Get("hostIP").Text()
			if ip == "0.0.0.0" {
				ip = ""
			}
			if number > 0 {
				ports = append(ports, hostPort{strconv.Itoa(number) + "/" + cmp.Or(port.Get("protocol").Text(), "TCP"), ip})
			}
		}
	}
	return ports
}

// Exclusions returns the pod's host ports, then its required anti-affinity terms.
func (w *Workload) Exclusions() (all []Exclusion) {
	for _, port := range w.hostPorts() {
		all = append(all, Exclusion{Owner: w, TopologyKey: HostnameKey, port: port})
	}
	for _, term := range w.RequiredAntiAffinity() {
		all = append(all, Exclusion{Owner: w, TopologyKey: term.TopologyKey(), Term: &term, scope: term.Scope()})
	}
	return all
}

// Excludes reports whether it keeps a workload's pods away from the owner's.
func (e Exclusion) Excludes(w *Workload) bool {
	if e.Term != nil {
		return e.scope.Matches(w)
	}
	return slices.ContainsFunc(w.hostPorts(), e.port.conflictsWith)
}

// Domain is equal for the nodes that a pod on one of them closes. It is "" for a node that lacks the topology key.
func (e Exclusion) Domain(n *Node) string {
	if e.Term == nil {
		return "=" + n.Name
	}
	if value, has := n.Labels[e.TopologyKey]; has {
		return "=" + value
	}
	return ""
}

// SpansRevisions reports whether it keeps the owner's new pods away from its old ones.
func (e Exclusion) SpansRevisions() bool { return e.Term == nil || e.Term.SpansRevisions() }

// ID is equal for exclusions that exclude the same pods in the same way.
func (e Exclusion) ID() string {
	return e.TopologyKey + " " + e.port.number + " " + e.port.ip + " " + e.scope.ID()
}

func (e Exclusion) String() string {
	switch {
	case e.Term != nil:
		return "required anti-affinity"
	case e.port.ip != "":
		return "the host port " + e.port.number + " of " + e.port.ip
	}
	return "the host port " + e.port.number
}

func (e Exclusion) Field() string {
	if e.Term != nil {
		return e.Term.Field()
	}
	return e.Owner.PodField("spec", "containers")
}

// Excluded yields the regular workloads that an exclusion keeps away. Its owner may be one.
func (r *Release) Excluded(e Exclusion) iter.Seq[*Workload] {
	candidates := [][]*Workload{r.pods.byPort[e.port.number]}
	if e.Term != nil {
		candidates = r.pods.candidates(e.scope)
	}
	return matching(candidates, func(w *Workload) bool { return w.Hook == "" && e.Excludes(w) })
}

// WithoutNegations returns the exclusion as it would be if its term left no pods out.
func (e Exclusion) WithoutNegations() Exclusion {
	e.scope = e.scope.WithoutNegations()
	return e
}

// Scope returns the term's, and the zero Scope for a host port.
func (e Exclusion) Scope() Scope { return e.scope }

// LeftOut returns the regular workloads that only a negation keeps out of a scope. They may repeat.
func (r *Release) LeftOut(scope Scope) (left []*Workload) {
	for _, q := range scope.requirements {
		if opposite, negates := map[Operator]Operator{NotIn: In, DoesNotExist: Exists}[q.Operator]; negates {
			left = slices.AppendSeq(left, r.Select(Scope{scope.WithoutNegations().And(Requirement{q.Key, opposite, q.Values}), scope.Namespaces}))
		}
	}
	return slices.DeleteFunc(left, scope.Matches)
}

// CanShareNode reports whether the scheduler would put a pod of each workload on a node, if it had the resources.
func CanShareNode(a, b *Workload, node *Node) bool {
	excludes := func(owner, other *Workload) bool {
		return slices.ContainsFunc(owner.Exclusions(), func(e Exclusion) bool {
			return e.Domain(node) != "" && e.Excludes(other)
		})
	}
	return !excludes(a, b) && !excludes(b, a)
}

// ExcludesItself reports whether no two of the workload's pods share a node.
func (w *Workload) ExcludesItself() bool {
	return slices.ContainsFunc(w.Exclusions(), func(e Exclusion) bool { return e.Excludes(w) })
}
