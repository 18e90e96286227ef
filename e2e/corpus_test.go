//go:build e2e

package e2e

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/postrender"
)

var corpus = flag.String("corpus", filepath.Join(harness.Root(), "testdata", "corpus"), "a folder of rendered charts; see testdata/README.md")

func corpusFiles(t testing.TB, pattern string) []string {
	files, err := filepath.Glob(filepath.Join(*corpus, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s in %s: %v", pattern, *corpus, err)
	}
	return files
}

func installCorpusCRDs(ns *harness.Namespace) {
	if crds, _ := filepath.Glob(filepath.Join(*corpus, "crds", "*.yaml")); crds != nil {
		ns.Kubectl().Must("apply", "--server-side", "-f", strings.Join(crds, ","))
		ns.Kubectl().Must("wait", "--for=condition=Established", "-f", strings.Join(crds, ","))
	}
}

func readObjects(t testing.TB, file string) ([]byte, []kubetest.Object) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return text, decodeObjects(t, text)
}

func decodeObjects(t testing.TB, text []byte) []kubetest.Object {
	objects, err := kubetest.Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

const allowRefusals = "reshape.allow={shared-claim,cannot-share-nodes,dangling-reference,nodes-uncovered,runs-once,scaled-to-zero}"

// reshapeAccepting renders with --set arguments, accepts the refusals that `allow` can, and checks the filter's promises.
func reshapeAccepting(t *testing.T, input []byte, set ...string) []kubetest.Object {
	t.Helper()
	values := settings.Arguments{Set: set}.Values().Tree
	renderer := &postrender.Renderer{Values: values}
	result, err := renderer.Render(input)
	if postrender.ExitCode(err) == 1 && !slices.Contains(set, allowRefusals) {
		t.Logf("%v is refused: %v", set, err)
		return reshapeAccepting(t, input, append(set, allowRefusals)...)
	}
	if err == nil {
		err = kubetest.CheckPromises(renderer, input, result)
	}
	if err != nil {
		t.Fatalf("%v: %v", set, err)
	}
	return decodeObjects(t, result.Bytes())
}

func kindSetting(o kubetest.Object, kind string) string {
	return "reshape.workloads." + strings.ReplaceAll(o.String(), ".", `\.`) + ".kind=" + kind
}

var otherKind = map[string]string{"Deployment": "DaemonSet", "DaemonSet": "Deployment"}

func TestCorpusIsAcceptedByTheAPIServer(t *testing.T) {
	t.Parallel()
	ns := harness.SharedCluster(t).Namespace(t, 0)
	installCorpusCRDs(ns)
	server := dryRunner{dynamic.NewForConfigOrDie(ns.Config), ns.Name}
	for _, file := range corpusFiles(t, "rendered/*.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			input, before := readObjects(t, file)
			runs := [][]string{nil}
			for _, o := range before {
				if kind := otherKind[o.GetKind()]; kind != "" && !o.IsHook() {
					runs = append(runs, []string{kindSetting(o, kind)})
				}
			}
			if len(runs) > 1 {
				runs = append(runs, []string{"reshape.antiAffinity.mode=required,reshape.spread.maxSkew=1,reshape.pdb.maxUnavailable=2"})
			}
			accepted := 0
			for _, set := range runs {
				for _, o := range reshapeAccepting(t, input, set...) {
					original, existed := o.Before(before)
					if existed && kubetest.Differences(original.Object, o.Object) == nil {
						continue
					}
					if err := server.create(t, o); err == nil {
						accepted++
					} else if !existed || server.create(t, original) == nil {
						t.Errorf("%v: %s is rejected: %v", set, o, err)
					} else {
						t.Logf("%s is rejected, as its input is: %v", o, err)
					}
				}
			}
			t.Logf("%d runs, %d changed objects accepted", len(runs), accepted)
		})
	}
}

type dryRunner struct {
	client    dynamic.Interface
	namespace string
}

// create tries an object, and then its pod, which the server checks more closely than a template.
func (d dryRunner) create(t *testing.T, o kubetest.Object) error {
	try := func(object *unstructured.Unstructured) error {
		object.SetNamespace(d.namespace)
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := d.client.Resource(resource).Namespace(d.namespace).Create(t.Context(), object,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		return err
	}
	spec, hasPods, _ := unstructured.NestedMap(o.Object, "spec", "template", "spec")
	var err error
	if o.GetKind() == "Pod" {
		spec, _, _ = unstructured.NestedMap(o.Object, "spec")
	} else if err = try(o.DeepCopy()); !hasPods {
		return err
	}
	// These name objects that the dry run has not created.
	for _, key := range []string{"serviceAccountName", "serviceAccount", "priorityClassName"} {
		delete(spec, key)
	}
	claims, _ := o.Field("spec", "volumeClaimTemplates").([]any)
	for _, claim := range claims {
		name, _, _ := unstructured.NestedString(claim.(map[string]any), "metadata", "name")
		volumes, _ := spec["volumes"].([]any)
		volumes = slices.DeleteFunc(volumes, func(volume any) bool { return volume.(map[string]any)["name"] == name })
		spec["volumes"] = append(volumes, map[string]any{"name": name})
	}
	pod := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": spec}}
	pod.SetName("trial")
	pod.SetLabels(o.PodLabels())
	return errors.Join(err, try(pod))
}

// byDesign are the fields in which a converted workload may differ from the chart's own.
var byDesign = []string{
	"metadata.annotations.helm-reshape/converted-from", "spec.replicas", "spec.strategy", "spec.updateStrategy",
	"spec.selector.matchLabels.helm-reshape/kind", "spec.template.metadata.labels.helm-reshape/kind",
	"spec.template.spec.affinity.podAntiAffinity", "spec.template.spec.tolerations",
}

func TestCorpusPairsConvertIntoEachOther(t *testing.T) {
	t.Parallel()
	compared := 0
	for _, dir := range corpusFiles(t, "pairs/*/daemonset.yaml") {
		for from, to := range otherKind {
			file := func(kind string) string { return filepath.Join(filepath.Dir(dir), strings.ToLower(kind)+".yaml") }
			input, own := readObjects(t, file(from))
			otherInput, other := readObjects(t, file(to))
			for _, o := range own {
				twin, switches := kubetest.Find(other, to+"/"+o.GetName())
				// Where the chart changes the pod as well, it is no oracle.
				if o.GetKind() != from || !switches || kubetest.Differences(o.Field("spec", "template"), twin.Field("spec", "template")) != nil {
					continue
				}
				compared++
				// The defaults depend on the count.
				asMany := "reshape.workloads." + o.GetName() + ".replicas=2"
				got, want := reshapeAccepting(t, input, kindSetting(o, to)), reshapeAccepting(t, otherInput, asMany)
				want = slices.DeleteFunc(want, func(w kubetest.Object) bool {
					return to == "DaemonSet" && w.GetKind() == "PodDisruptionBudget" && w.Selects(twin) // it would fail to sync
				})
				if len(got) != len(want) {
					t.Errorf("%s as a %s: %v, want %v", file(from), to, got, want)
				}
				for _, w := range want {
					g, found := kubetest.Find(got, w.String())
					if !found {
						t.Errorf("%s as a %s lacks %s", file(from), to, w)
						continue
					}
					for _, field := range kubetest.Differences(g.Object, w.Object) {
						if w.String() != twin.String() || !slices.ContainsFunc(byDesign, func(f string) bool { return strings.HasPrefix(field, f) }) {
							t.Errorf("%s as a %s: %s differs in %s", file(from), to, w, field)
						}
					}
				}
			}
		}
	}
	if t.Logf("%d conversions compared", compared); compared == 0 {
		t.Error("no pair differs only in its kind")
	}
}
