package release

import (
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// A fieldType is the type of a field that rules read or write through. Any other
// type there would be rejected by Kubernetes, and an edit would overwrite it.
type fieldType struct {
	path string
	typ  yamldoc.Type
}

var (
	selectorTypes = []fieldType{
		{"metadata.labels", yamldoc.Map}, {"metadata.annotations", yamldoc.Map}, {"spec.selector", yamldoc.Map},
	}
	workloadTypes = []fieldType{
		{"spec.selector.matchLabels", yamldoc.Map}, {"spec.selector.matchExpressions", yamldoc.List}, {"spec.replicas", yamldoc.Number},
		{"spec.strategy.rollingUpdate", yamldoc.Map}, {"spec.updateStrategy.rollingUpdate", yamldoc.Map},
		{"spec.template.metadata.labels", yamldoc.Map}, {"spec.template.spec.containers", yamldoc.List},
		{"spec.template.spec.volumes", yamldoc.List}, {"spec.template.spec.tolerations", yamldoc.List},
		{"spec.template.spec.topologySpreadConstraints", yamldoc.List},
		{"spec.template.spec.affinity.podAntiAffinity." + RequiredTerms, yamldoc.List},
		{"spec.template.spec.affinity.podAntiAffinity." + PreferredTerms, yamldoc.List},
	}
)

const mendChart = "mend the chart or its values"

func (r *Release) hasTypes(o *Object, types []fieldType) bool {
	before := len(*r.findings)
	for _, want := range types {
		node, end := o.Node, -1
		for key := range strings.SplitSeq(want.path, ".") {
			node, end = node.Get(key), end+1+len(key)
			typ := yamldoc.Map
			if end == len(want.path) {
				typ = want.typ
			}
			// An empty value of the wrong type has nothing to lose.
			if node.Type() != typ && (node.Len() > 0 || node.Text() != "") {
				r.Fault(o, want.path[:end], "is "+node.Type().String()+", where Kubernetes needs "+typ.String(), mendChart)
				break
			}
		}
	}
	return len(*r.findings) == before
}

func (r *Release) valid(w *Workload) bool {
	if !w.Kind.Reshapable() {
		return true
	}
	switch {
	case !r.hasTypes(w.Object, slices.Concat(selectorTypes, workloadTypes)):
	case w.Name() == "":
		r.Fault(w.Object, "metadata.name", "is missing from a "+w.Kind.Name, mendChart)
	case !w.AppliedByHelm():
		return true
	case w.PodSpec().Type() != yamldoc.Map:
		r.Fault(w.Object, "spec.template.spec", "is missing", mendChart)
	case len(w.Selector().requirements) == 0:
		r.Fault(w.Object, "spec.selector", "is missing or empty", mendChart)
	default:
		return true
	}
	return false
}

func (r *Release) checkSelectorTypes() {
	for _, o := range slices.Concat(r.Objects("", "Service"), r.Objects("policy", "PodDisruptionBudget")) {
		r.hasTypes(o, selectorTypes)
	}
}
