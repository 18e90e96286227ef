package handover

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// pair is one switch: the workload that leaves, and the one of another kind that takes its place.
type pair struct {
	old, new object
	// live is the old workload as the plan found it.
	live *workload
	mark mark
	// services selected the old pods, so a new pod is ready only as an endpoint of each.
	services []string
	// unbridged names a Service that cannot select both kinds of pod at once, if there is one.
	unbridged string
	// minReplicas is the size that an autoscaler will give the new workload.
	minReplicas int
}

func (p *pair) String() string { return p.old.String() + " -> " + p.new.String() }

// findPairs returns the workloads that the final manifest replaces by one of another kind. past is the
// manifests that may be in the cluster, oldest first.
func findPairs(past []*manifest, final *manifest) []*pair {
	var pairs []*pair
	seen := map[identity]bool{}
	for _, before := range past {
		for _, old := range before.objects {
			if !old.isWorkload() || final.has(old.identity) || seen[old.identity] {
				continue
			}
			seen[old.identity] = true
			if successor, found := successorOf(old, before, final); found {
				pairs = append(pairs, &pair{old: old, new: successor})
			}
		}
	}
	return pairs
}

// successorOf prefers a workload of the same name. Some charts rename theirs along with its kind, and then
// it is the newcomer behind the same Service, or failing that the one whose name has gained or lost a suffix.
func successorOf(old object, before, final *manifest) (object, bool) {
	isNewcomer := func(o object) bool {
		earlier, existed := before.index[o.identity]
		_, returns := earlier.mark()
		return !existed || returns
	}
	for _, succeeds := range []func(object) bool{
		func(o object) bool { return o.name == old.name },
		func(o object) bool {
			return isNewcomer(o) && slices.ContainsFunc(before.objects, func(service object) bool {
				return service.serves(old) && final.index[service.identity].serves(o)
			})
		},
		func(o object) bool {
			return isNewcomer(o) && (strings.HasPrefix(o.name, old.name+"-") || strings.HasPrefix(old.name, o.name+"-"))
		},
	} {
		for _, o := range final.objects {
			if o.isWorkload() && o.Kind != old.Kind && o.namespace == old.namespace && succeeds(o) {
				return o, true
			}
		}
	}
	return object{}, false
}

// serves reports whether the object is a Service that sends traffic to a workload's pods.
func (o object) serves(workload object) bool {
	return o.is(serviceKind) && o.namespace == workload.namespace && o.Get("spec", "type").Text() != "ExternalName" &&
		selects(o.Get("spec", "selector").StringMap(), workload.podLabels())
}

// selects applies a Service's selector, which selects nothing if it is empty.
func selects(selector, pod labels.Set) bool {
	return len(selector) > 0 && selector.AsSelectorPreValidated().Matches(pod)
}

// scales reports whether the object is an autoscaler of a workload.
func (o object) scales(workload object) bool {
	target := o.Get("spec", "scaleTargetRef")
	targetKind := target.Get("kind").Text()
	if targetKind == "" { // KEDA's default.
		targetKind = "Deployment"
	}
	return (o.is(autoscalerKind) || o.is(scaledObjectKind)) && o.namespace == workload.namespace &&
		targetKind == workload.Kind && target.Get("name").Text() == workload.name
}
