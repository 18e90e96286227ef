package settings

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// Subject is what settings can see of an object or a workload.
type Subject struct {
	Group, Version  string
	Kinds           []string // its kind last, after any that it had or will have
	Name, Namespace string
	Metadata        *yamldoc.Node
	Source          string
	// Primary marks a workload that the chart rendered as a Deployment or DaemonSet.
	Primary bool
	// OverridesOnly marks a Job or the like. It takes podDefaults, and other pod overrides only from an entry that names its kind.
	OverridesOnly bool
	// Hook marks one that takes only podDefaults.
	Hook bool
}

func (s *Subject) String() string { return s.Kinds[len(s.Kinds)-1] + "/" + s.Name }

// Matcher picks subjects.
type Matcher struct {
	// Name is set if only subjects of that name can match, so that callers can look them up.
	Name                           string
	group, version, kind           func(string) bool
	name, namespace                func(string) bool
	labelSelector, annotationMatch labels.Selector
	// inRelease says that namespace is the release's, and so matches subjects that name none.
	inRelease bool
}

// NewMatcher compiles a kustomize target that was written at origin.
func NewMatcher(target valuesschema.Target, origin Origin) (*Matcher, []finding.Finding) {
	var faults []finding.Finding
	pattern := func(key, expression string) func(string) bool {
		if expression == "" {
			return nil
		}
		if isLiteral(expression) {
			return func(text string) bool {
				return text == expression || key == "kind" && strings.EqualFold(text, expression)
			}
		}
		compiled, err := regexp.Compile("^(?:" + expression + ")$")
		if err != nil {
			faults = append(faults, origin.Below(key).Fault(err.Error(), "write a regular expression, where .* stands for any text"))
			return nil
		}
		return compiled.MatchString
	}
	selector := func(key, text string) labels.Selector {
		if text == "" {
			return nil
		}
		parsed, err := labels.Parse(text)
		if err != nil {
			faults = append(faults, origin.Below(key).Fault(err.Error(), "write a selector such as app=web,tier!=db"))
			return nil
		}
		return parsed
	}
	matcher := &Matcher{
		group: pattern("group", target.Group), version: pattern("version", target.Version), kind: pattern("kind", target.Kind),
		name: pattern("name", target.Name), namespace: pattern("namespace", target.Namespace),
		labelSelector:   selector("labelSelector", target.LabelSelector),
		annotationMatch: selector("annotationSelector", target.AnnotationSelector),
	}
	if isLiteral(target.Name) {
		matcher.Name = target.Name
	}
	return matcher, faults
}

func isLiteral(expression string) bool { return regexp.QuoteMeta(expression) == expression }

// keyMatcher compiles a key under `workloads`: a name or a glob, with or without Kind/ before it.
func keyMatcher(key string, origin Origin) (*Matcher, []finding.Finding) {
	matcher := &Matcher{}
	glob := key
	if kind, name, ok := strings.Cut(key, "/"); ok {
		matcher.kind, glob = func(text string) bool { return strings.EqualFold(text, kind) }, name
	}
	if !strings.ContainsAny(glob, `*?[\`) {
		matcher.Name = glob
	}
	matcher.name = func(name string) bool { return MatchGlob(glob, name) }
	return matcher, checkGlob(glob, origin)
}

func MatchGlob(glob, name string) bool {
	matched, _ := path.Match(glob, name)
	return matched
}

func checkGlob(glob string, origin Origin) []finding.Finding {
	if _, err := path.Match(glob, ""); err != nil {
		return []finding.Finding{origin.Fault("is not a valid glob", "close each [, and use * for any text")}
	}
	return nil
}

func (m *Matcher) MatchesKind(kind string) bool { return m.kind == nil || m.kind(kind) }

func (m *Matcher) Matches(s *Subject) bool {
	fits := func(test func(string) bool, text string) bool { return test == nil || test(text) }
	selects := func(selector labels.Selector, key string) bool {
		return selector == nil || selector.Matches(labelNode{s.Metadata.Get(key)})
	}
	return fits(m.name, s.Name) && slices.ContainsFunc(s.Kinds, m.MatchesKind) &&
		fits(m.group, s.Group) && fits(m.version, s.Version) && m.matchesNamespace(s) &&
		selects(m.labelSelector, "labels") && selects(m.annotationMatch, "annotations")
}

// SetRelease says which namespace the subjects that name none are in. If that is not known, they are taken to be in
// the target's, unless the target has a match without them, or the others name only different namespaces.
func (m *Matcher) SetRelease(namespace string, subjects []*Subject) {
	if m.namespace == nil || namespace != "" {
		m.inRelease = m.namespace == nil || m.namespace(namespace)
		return
	}
	named := slices.DeleteFunc(slices.Clone(subjects), func(s *Subject) bool { return s.Namespace == "" })
	m.inRelease = len(named) == 0 ||
		!slices.ContainsFunc(named, m.Matches) && slices.ContainsFunc(named, m.matchesNamespace)
}

// clusterScoped are the built-in kinds without a namespace that charts render.
var clusterScoped = []string{
	"APIService", "CSIDriver", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "DeviceClass", "FlowSchema",
	"IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "Namespace",
	"PersistentVolume", "PriorityClass", "PriorityLevelConfiguration", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttributesClass",
}

func (m *Matcher) matchesNamespace(s *Subject) bool {
	switch {
	case m.namespace == nil:
		return true
	case s.Namespace != "":
		return m.namespace(s.Namespace)
	}
	// As in kustomize, a pattern such as .* matches those too.
	return m.namespace("") || m.inRelease && !slices.Contains(clusterScoped, s.Kinds[len(s.Kinds)-1])
}

// labelNode lets a selector read labels where they stand.
type labelNode struct{ node *yamldoc.Node }

func (l labelNode) Has(key string) bool              { return l.node.Get(key) != nil }
func (l labelNode) Get(key string) string            { return l.node.Get(key).Text() }
func (l labelNode) Lookup(key string) (string, bool) { return l.Get(key), l.Has(key) }
