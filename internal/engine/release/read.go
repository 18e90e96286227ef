package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// alwaysRead are the kinds, beside those that make pods, that nearly every run needs.
var alwaysRead = []string{"Service", "PodDisruptionBudget", "HorizontalPodAutoscaler", "ScaledObject"}

func isAlwaysRead(doc *yamldoc.Document) bool {
	kind := doc.Kind()
	return kind == "" || KindNamed(kind) != nil || slices.Contains(alwaysRead, kind)
}

// Read splits each input into documents. Together they are one release.
// What is wrong with a document goes to findings, whenever it is parsed.
func Read(findings *finding.List, inputs ...[]byte) *Release {
	return (&Release{findings: findings}).read(inputs, isAlwaysRead)
}

// ReadMore adds an input that is read like the others.
func (r *Release) ReadMore(input []byte) { r.read([][]byte{input}, isAlwaysRead) }

// ReadStored reads manifests that no rule will edit, as Helm applies them in a namespace. It leaves
// what it cannot read for Helm to judge.
func ReadStored(manifests []byte, namespace string) *Release {
	return readStored(manifests, namespace, yamldoc.All)
}

// ReadWorkloads is ReadStored that parses other documents only once something asks for their kind.
func ReadWorkloads(manifests []byte, namespace string) *Release {
	return readStored(manifests, namespace, isAlwaysRead)
}

func readStored(manifests []byte, namespace string, want func(*yamldoc.Document) bool) *Release {
	r := &Release{findings: new(finding.List), namespace: namespace}
	return r.read([][]byte{manifests}, want).index()
}

// ReadSome parses the documents that want chooses, and leaves any fault for a later reader.
func ReadSome(manifests []byte, want func(*yamldoc.Document) bool) *Release {
	return (&Release{findings: new(finding.List)}).read([][]byte{manifests}, want)
}

// Assemble indexes objects that are in no document.
func Assemble(objects []*Object) *Release {
	return (&Release{findings: new(finding.List), objects: objects}).index()
}

func (r *Release) index() *Release {
	r.FindWorkloads()
	r.IndexPods()
	return r
}

func (r *Release) read(inputs [][]byte, want func(*yamldoc.Document) bool) *Release {
	for _, input := range inputs {
		stream, faults := yamldoc.Split(input)
		r.streams = append(r.streams, stream)
		r.syntaxFaults(faults)
		if len(stream.Documents) > 0 && stream.Documents[0].Mentions(FilenameAnnotation) {
			r.syntaxFaults(stream.ExpandSharedAnchors())
		}
	}
	r.Parse(want)
	return r
}

// Parse makes objects of the documents that want chooses.
func (r *Release) Parse(want func(*yamldoc.Document) bool) {
	for _, stream := range r.streams {
		docs, faults := stream.Parse(want)
		r.syntaxFaults(faults)
		r.registerAll(docs)
	}
}

func (r *Release) registerAll(docs []*yamldoc.Document) {
	for _, doc := range docs {
		if doc.Root().Exists() {
			r.register(&Object{Node: doc.Root(), Source: doc.Source(), doc: doc})
		}
	}
}

func (r *Release) syntaxFaults(faults []*yamldoc.Error) {
	for _, fault := range faults {
		remedy := "mend the chart or its values; `helm template --debug` shows what it renders"
		if fault.Line == 0 {
			remedy = "split the release"
		}
		r.findings.Add(finding.BadInput.Fault(inputPlace(fault.Line, fault.Source), "", fault.Problem, remedy))
	}
}

func (r *Release) register(o *Object) {
	o.Source = cmp.Or(o.Annotation(FilenameAnnotation), o.Source)
	o.Hook, o.namespace = cmp.Or(o.Annotation(HookAnnotation), o.Hook), r.namespace
	items := o.Node.Get("items")
	switch {
	case o.Node.Type() != yamldoc.Map:
		r.Fault(o, "", "the document is "+o.Node.Type().String()+", not a Kubernetes object", "give helm-reshape rendered manifests, as `helm template` prints them")
	case o.Node.Len() == 0:
	case o.Kind() == "" || o.APIVersion() == "":
		r.Fault(o, "", "the document lacks apiVersion or kind", "add them, in that letter case; a values file goes after -f")
	case items.Type() == yamldoc.List:
		implied := typeMeta{o.APIVersion(), strings.TrimSuffix(o.Kind(), "List")}
		for _, item := range items.Items() {
			if item.Exists() {
				r.register(&Object{Node: item, Source: o.Source, Hook: o.Hook, doc: o.doc, list: items, implied: implied})
			}
		}
	case o.Annotation(RetiringAnnotation) == "" || o.Hook != "" || r.namespace != "":
		r.objects = append(r.objects, o)
	default:
		r.retiring = append(r.retiring, o)
	}
}
