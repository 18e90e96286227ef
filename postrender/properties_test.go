package postrender_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/postrender"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=100000 to explore.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func render(t *rapid.T, renderer *postrender.Renderer, documents []string) *postrender.Result {
	result, err := renderer.Render([]byte(strings.Join(documents, "")))
	if err != nil {
		t.Fatalf("%v\nvalues: %v\ninput:\n%s", err, renderer.Values, strings.Join(documents, ""))
	}
	return result
}

func TestPromisesHoldForGeneratedReleases(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		documents, workloads := drawRelease(t)
		renderer := &postrender.Renderer{Values: drawValues(t, workloads)}
		result, input := render(t, renderer, documents), strings.Join(documents, "")
		if err := kubetest.CheckPromises(renderer, []byte(input), result); err != nil {
			t.Fatalf("%v\nvalues: %v\ninput:\n%s\noutput:\n%s", err, renderer.Values, input, result.Bytes())
		}
	})
}

// Unless tests.isolate is written out, the hooks decide whether a term is narrowed for them.
func TestRegularObjectsDependOnNeitherHooksNorOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		documents, workloads := drawRelease(t)
		renderer := &postrender.Renderer{Values: drawValues(t, workloads)}
		renderer.Values["reshape"].(map[string]any)["tests"] = map[string]any{"isolate": true}
		asHelm3 := slices.DeleteFunc(rapid.Permutation(documents).Draw(t, "order"), func(d string) bool { return strings.Contains(d, "helm.sh/hook") })
		regular := func(documents []string) map[string]any {
			objects, err := kubetest.Decode(render(t, renderer, documents).Bytes())
			if err != nil {
				t.Fatal(err)
			}
			byName := map[string]any{}
			for _, o := range objects {
				if !o.IsHook() {
					byName[o.String()] = o.Object
				}
			}
			return byName
		}
		a, b := regular(documents), regular(asHelm3)
		if paths := kubetest.Differences(a, b); paths != nil {
			t.Fatalf("%q differ among %v\nvalues: %v\ninput:\n%s", paths, slices.Sorted(maps.Keys(a)), renderer.Values, strings.Join(documents, ""))
		}
	})
}
