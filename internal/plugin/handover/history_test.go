package handover

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/helm-reshape/helm-reshape/internal/plugin/cluster"
	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// releaseOf stores the records as revisions 1, 2 and so on.
func releaseOf(t *testing.T, records ...storage.Record) *Release {
	t.Helper()
	var secrets []runtime.Object
	for i, record := range records {
		document := fmt.Appendf(nil, `{"name":"web","version":%d,"info":{"status":%q},"manifest":%q}`, i+1, record.Status, record.Manifest)
		secrets = append(secrets, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprint("sh.helm.release.v1.web.v", i+1), Namespace: "demo",
				Labels: map[string]string{"owner": "helm", "name": "web", "version": strconv.Itoa(i + 1)},
			},
			Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, document)},
		})
	}
	store, err := storage.NewStore(fake.NewClientset(secrets...).CoreV1(), "demo", "")
	if err != nil {
		t.Fatal(err)
	}
	return &Release{Reader: cluster.Reader{Name: "web", Namespace: "demo"}, Store: store}
}

func TestHistoryIsPrunedOnlyOnceSettled(t *testing.T) {
	old, deployed := storage.Record{Status: storage.Superseded}, storage.Record{Status: storage.Deployed}
	lock := storage.Record{Status: storage.PendingRollback, Manifest: lockManifest(mark{Revision: 3, Lock: 5, Origin: 2, Target: 1}, nil)}
	for _, test := range []struct {
		name   string
		last   storage.Record
		oldest int
	}{{"settled", deployed, 4}, {"a rollback to 1 is unfinished", lock, 1}} {
		r := releaseOf(t, old, old, old, old, test.last)
		if err := r.prune(t.Context(), 2); err != nil {
			t.Fatal(err)
		}
		if h, err := r.readHistory(t.Context()); err != nil {
			t.Fatal(err)
		} else if h[0].Revision != test.oldest {
			t.Errorf("%s: the oldest revision is %d, want %d", test.name, h[0].Revision, test.oldest)
		}
	}
}
