//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// restore creates the objects of a file in testdata/unfinished, with the field managers that they had. Two
// tests of one fixture need different suffixes for their nodes' label.
func (s *switching) restore(fixture, suffix string) {
	s.t.Helper()
	s.Kubectl().Must("label", "nodes", "--selector="+harness.PoolLabel+"="+s.Name, "fixture="+fixture+suffix)
	text, err := os.ReadFile(filepath.Join("testdata", "unfinished", fixture+".jsonl"))
	s.must(err)
	for line := range strings.Lines(strings.NewReplacer("NAMESPACE", s.Name, `"fixture":"`+fixture, `"fixture":"`+fixture+suffix, `fixture\": \"`+fixture, `fixture\": \"`+fixture+suffix).Replace(string(text))) {
		object := &unstructured.Unstructured{}
		s.must(object.UnmarshalJSON([]byte(line)))
		if record, isRecord := object.Object["release"]; isRecord {
			payload, err := json.Marshal(record)
			s.must(err)
			delete(object.Object, "release")
			object.Object["stringData"] = map[string]any{"release": base64.StdEncoding.EncodeToString(payload)}
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		client := dynamic.NewForConfigOrDie(s.Config).Resource(resource).Namespace(s.Name)
		_, err := client.Create(s.t.Context(), object, metav1.CreateOptions{})
		s.must(err)
		managers, err := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": object.GetManagedFields()}})
		s.must(err)
		_, err = client.Patch(s.t.Context(), object.GetName(), types.MergePatchType, managers, metav1.PatchOptions{})
		s.must(err)
		if object.GetAnnotations()["helm-reshape/handover"] != "" { // The old pods were there first.
			s.awaitAvailable(1)
		}
	}
}

func TestHandoverThatVersion010LeftIsSettled(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		fixture string
		helm    harness.HelmVersion
		// upgrade holds the settings of an upgrade. With none, the command is a rollback.
		upgrade     []string
		kind, first string
	}{
		{"upgrade", harness.Helm4, nil, "Deployment", "Deployment"},
		{"waiting-upgrade", harness.Helm3, []string{"kind=Deployment", "hostPort=true", "--wait"}, "Deployment", "DaemonSet"},
		{"going-back", harness.Helm3, nil, "Deployment", "Deployment"},
		{"rewritten-target", harness.Helm4, []string{"kind=DaemonSet"}, "DaemonSet", "Deployment"},
		{"failed-rollback", harness.Helm3, []string{"kind=DaemonSet"}, "DaemonSet", "Deployment"},
	} {
		t.Run(test.fixture, func(t *testing.T) {
			t.Parallel()
			s := newSwitching(t, test.helm, 2, "replicas=2", "nodeSelector.fixture="+test.fixture)
			s.restore(test.fixture, "")
			s.traffic = s.WatchTraffic("web", 2)
			if test.upgrade == nil {
				s.helm.Must("reshape", "rollback", "web")
			} else {
				s.helm.Must(s.upgrade(test.upgrade...)...)
			}
			s.expect(test.kind, 2, 1)
			s.expectSettled()
			if first := s.history()[0]; first.Revision != 1 || kindsIn(first)[0] != test.first {
				t.Errorf("the history starts with revision %d, which holds %v", first.Revision, kindsIn(first))
			}
			s.uninstall()
		})
	}
}

func TestHandoverWhoseOriginVersion010PrunedIsSettled(t *testing.T) {
	t.Parallel()
	s := newSwitching(t, harness.Helm4, 2, "replicas=2", "nodeSelector.fixture=upgrade-pruned")
	s.restore("upgrade", "-pruned")
	s.traffic = s.WatchTraffic("web", 2)
	s.Kubectl().Must("delete", "secret", "sh.helm.release.v1.web.v1")
	s.helm.MustFail("cannot be undone", "reshape", "rollback", "web")
	s.helm.Must(s.upgrade("kind=Deployment")...)
	s.expect("Deployment", 2, 0)
}
