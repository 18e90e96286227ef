package main

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/internal/manifest/kubeschema"
)

var abbreviations = strings.NewReplacer(
	"POD", "spec.template.spec",
	"REQUIRED", "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
	"PREFERRED", "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution",
)

func field(ts *testscript.TestScript, neg bool, args []string) {
	o, path := object(ts, args[0]), abbreviations.Replace(args[1])
	text, err := json.Marshal(valueAt(o.Object, strings.Split(path, ".")))
	ts.Check(err)
	var got, want any
	if !neg {
		ts.Check(yaml.Unmarshal([]byte(args[2]), &want))
	}
	if ts.Check(json.Unmarshal(text, &got)); !reflect.DeepEqual(got, want) {
		ts.Fatalf("it is %s", text)
	}
	if want == nil && !ts.Value(seenPaths{}).(map[string]bool)[path] && !couldExist(o, path) {
		ts.Fatalf("the path may be mistyped: no manifest so far has had it, and a %s with these lists cannot", o.GetKind())
	}
}

func valueAt(value any, path []string) any {
	for _, step := range path {
		items, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step]
		}
	}
	return value
}

// couldExist reports whether Kubernetes knows each field of a path, and the object has each list item on the way.
func couldExist(o kubetest.Object, path string) bool {
	typ, steps := kubeschema.Kind(o.GetAPIVersion(), o.GetKind()), strings.Split(path, ".")
	for i, step := range steps {
		if index, err := strconv.Atoi(step); err == nil {
			items, isList := valueAt(o.Object, steps[:i]).([]any)
			if i == len(steps)-1 || !isList || index >= len(items) {
				return isList && i == len(steps)-1
			}
			_, typ, _ = typ.List()
		} else if typ = typ.Fields()[step]; typ == kubeschema.Any {
			return false
		}
	}
	return true
}

// seenPaths is the key of the paths that a scenario's inputs and outputs have had.
type seenPaths struct{}

func rememberPaths(ts *testscript.TestScript, files ...string) {
	seen := ts.Value(seenPaths{}).(map[string]bool)
	var walk func(path string, value any)
	walk = func(path string, value any) {
		seen[strings.TrimPrefix(path, ".")] = true
		fields, _ := value.(map[string]any)
		for key, below := range fields {
			walk(path+"."+key, below)
		}
		items, _ := value.([]any)
		for i, below := range items {
			walk(path+"."+strconv.Itoa(i), below)
		}
	}
	for _, file := range files {
		objects, _ := kubetest.Decode([]byte(ts.ReadFile(file))) // Some inputs are odd on purpose.
		for _, o := range objects {
			walk("", o.Object)
		}
	}
}

func TestAMistypedPathCannotExist(t *testing.T) {
	objects, err := kubetest.Decode([]byte(example))
	web, found := kubetest.Find(objects, "Deployment/web")
	if err != nil || !found {
		t.Fatal(objects, err)
	}
	for path, want := range map[string]bool{
		"spec.paused": true, "POD.containers.1": true, "POD.containers.0.stdin": true,
		"spec.pasued": false, "sepc.paused": false, "POD.containers.1.stdin": false, "POD.initContainers.0": false, "metadata.labels.typo": false,
	} {
		if couldExist(web, abbreviations.Replace(path)) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
