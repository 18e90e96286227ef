// Package kubetest reads manifests with Kubernetes' own code, so that tests
// judge the filter by a reader and a selector that it does not share.
package kubetest

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object is one decoded object.
type Object struct{ *unstructured.Unstructured }

// Decode reads a stream as kubectl does, and flattens its lists.
func Decode(manifests []byte) ([]Object, error) {
	var objects []Object
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifests), 4096)
	for {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if text := string(bytes.TrimSpace(raw.Raw)); text == "" || text == "null" {
			continue
		}
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil)
		if err != nil {
			return nil, err
		}
		switch value := decoded.(type) {
		case *unstructured.UnstructuredList:
			for i := range value.Items {
				objects = append(objects, Object{&value.Items[i]})
			}
		case *unstructured.Unstructured:
			objects = append(objects, Object{value})
		}
	}
}

func (o Object) String() string { return o.GetKind() + "/" + o.GetName() }

// Find returns the object called Kind/name, and whether there is one.
func Find(objects []Object, name string) (Object, bool) {
	i := slices.IndexFunc(objects, func(o Object) bool { return o.String() == name })
	if i < 0 {
		return Object{}, false
	}
	return objects[i], true
}

// Field returns the value at a path of keys, or nil.
func (o Object) Field(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return value
}

// IsHook reports whether Helm treats the object as a hook.
func (o Object) IsHook() bool { return o.GetAnnotations()["helm.sh/hook"] != "" }

// IsTest reports whether the object is a test Pod or Job.
func (o Object) IsTest() bool {
	return strings.Contains(o.GetAnnotations()["helm.sh/hook"], "test") && (o.GetKind() == "Pod" || o.GetKind() == "Job")
}

var podKinds = map[string]struct {
	template         []string
	controllerLabels []string
}{
	"Pod":         {},
	"Deployment":  {[]string{"spec", "template"}, []string{"pod-template-hash"}},
	"DaemonSet":   {[]string{"spec", "template"}, []string{"controller-revision-hash", "pod-template-generation"}},
	"StatefulSet": {[]string{"spec", "template"}, []string{"controller-revision-hash", "statefulset.kubernetes.io/pod-name"}},
	"Job":         {[]string{"spec", "template"}, []string{"job-name", "batch.kubernetes.io/job-name"}},
	"CronJob":     {[]string{"spec", "jobTemplate", "spec", "template"}, []string{"job-name", "batch.kubernetes.io/job-name"}},
}

// PodLabels returns the labels of the object's pods, the controller's included, or nil if it makes none.
func (o Object) PodLabels() labels.Set {
	kind, makesPods := podKinds[o.GetKind()]
	if !makesPods {
		return nil
	}
	set := labels.Set{}
	own, _, _ := unstructured.NestedNullCoercingStringMap(o.Object, append(slices.Clone(kind.template), "metadata", "labels")...)
	maps.Copy(set, own)
	for _, key := range kind.controllerLabels {
		set[key] = "x"
	}
	return set
}

// Selects reports whether the object's spec.selector matches the pods of another.
func (o Object) Selects(other Object) bool {
	selector, _ := o.Field("spec", "selector").(map[string]any)
	if o.GetKind() == "Service" && len(selector) > 0 {
		selector = map[string]any{"matchLabels": selector}
	} else if o.GetKind() == "Service" {
		return false
	}
	return Matches(selector, other)
}

// Matches reports whether a LabelSelector matches an object's pods. It panics on an invalid one.
func Matches(selector map[string]any, o Object) bool {
	if selector == nil || o.PodLabels() == nil {
		return false
	}
	var typed metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(selector, &typed); err != nil {
		panic(err)
	}
	compiled, err := metav1.LabelSelectorAsSelector(&typed)
	if err != nil {
		panic(err)
	}
	return compiled.Matches(o.PodLabels())
}
