package check

import (
	"fmt"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// A rivalry is the pods that one host port, or one required anti-affinity term,
// keeps apart. Workloads that have the same term share a rivalry, so that its
// selector is tried once however many they are.
type rivalry struct {
	// key is the topology key whose domains the pods cannot share.
	key string
	// port is "" for a term.
	port  string
	scope release.Scope
	// mutual have the term and are matched by it, avoiders only have it, and avoided are only matched.
	mutual, avoiders, avoided []*release.Workload
	// hooks are the hooks that have the term or the port.
	hooks []*release.Workload
	// spansRevisions is true if it also keeps new pods from old ones.
	spansRevisions bool
	// need is the fewest domains that hold all the pods.
	need demand
}

func (r *rivalry) cause() string {
	if r.port != "" {
		return "the host port " + r.port
	}
	return "required anti-affinity"
}

// field is where a workload has the port or the term.
func (r *rivalry) field(w *release.Workload) string {
	if r.port != "" {
		return w.PodField("spec", "containers")
	}
	return w.PodField("spec", "affinity")
}

func (c *checker) findRivalries() {
	byID := map[string]*rivalry{}
	join := func(w *release.Workload, id string, like rivalry, matched bool) {
		r := byID[id]
		if r == nil {
			r = &like
			byID[id], c.rivalries = r, append(c.rivalries, r)
		}
		side := &r.avoiders
		if w.Hook != "" {
			side = &r.hooks
		} else if matched {
			side, r.spansRevisions = &r.mutual, like.spansRevisions
		}
		if last := len(*side) - 1; last < 0 || (*side)[last] != w { // a pod may repeat a term
			*side = append(*side, w)
		}
	}
	for _, w := range slices.Concat(c.Workloads, c.Hooks) {
		if w.Hook == "" && c.pods(w) == 0 || w.Hook != "" && w.Kind.KeepsPods() {
			continue
		}
		for _, port := range w.HostPorts() {
			join(w, port+" "+hostIP(w), rivalry{key: release.HostnameKey, port: port, spansRevisions: true}, true)
		}
		for _, term := range w.RequiredAntiAffinity() {
			like := rivalry{key: term.TopologyKey(), scope: term.Scope(), spansRevisions: term.SpansRevisions()}
			join(w, termID(like.key, like.scope), like, like.scope.Matches(w))
		}
	}
	c.rivalriesOf = map[*release.Workload][]*rivalry{}
	for _, r := range c.rivalries {
		for _, w := range r.mutual {
			c.rivalriesOf[w] = append(c.rivalriesOf[w], r)
		}
	}
	for _, r := range c.rivalries {
		for w := range c.Select(r.scope) {
			if c.pods(w) > 0 && !slices.Contains(c.rivalriesOf[w], r) {
				r.avoided = append(r.avoided, w)
			}
		}
		packed := func(w *release.Workload) demand { return c.packed(w, r.key) }
		r.need = c.mutualNeed(r).plus(most(r.avoiders, packed)).plus(most(r.avoided, packed))
	}
}

func termID(key string, scope release.Scope) string {
	var requirements []string
	for _, requirement := range scope.Requirements() {
		requirements = append(requirements, fmt.Sprintf("%q", requirement))
	}
	slices.Sort(requirements)
	return fmt.Sprintf("%q %q %s", key, scope.Namespaces, requirements)
}

// hostIP returns an address to which the pod binds host ports. Pods on different addresses do not clash.
func hostIP(w *release.Workload) string {
	for _, container := range w.Containers() {
		for _, port := range container.Get("ports").Items() {
			if address := port.Get("hostIP").Text(); address != "" && address != "0.0.0.0" {
				return address
			}
		}
	}
	return ""
}
