package storage

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	fakecorev1 "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
)

// Keys are sorted, as Update writes them.
const documentFormat = `{"apply_method":"ssa","config":{"id":9007199254740993},` +
	`"hooks":[{"manifest":"old hook","newer":1}],"info":{"description":"old","notes":"hello","status":%q},` +
	`"manifest":"old manifest","name":"web","version":%d}`

// storeWith returns a store in which release web has one revision for each status.
func storeWith(t *testing.T, helmDriver string, statuses ...Status) *Store {
	t.Helper()
	tracker := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
	for i, status := range statuses {
		meta := metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("web.v", i+1), Labels: map[string]string{
			"owner": "helm", "name": "web", "version": fmt.Sprint(i + 1), "status": string(status),
		}}
		payload := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, documentFormat, status, i+1))
		err := errors.Join(
			tracker.Add(&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{payloadKey: []byte(payload)}}),
			tracker.Add(&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{payloadKey: payload}}))
		if err != nil {
			t.Fatal(err)
		}
	}
	client := &fakecorev1.FakeCoreV1{Fake: &clienttesting.Fake{}}
	client.AddReactor("*", "*", clienttesting.ObjectReaction(tracker))
	store, err := NewStore(client, "shop", helmDriver)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func TestUpdateChangesOnlyWhatWasEdited(t *testing.T) {
	for _, helmDriver := range []string{"secret", "configmap"} {
		store := storeWith(t, helmDriver, "pending-upgrade")
		record, err := store.Last(t.Context(), "web")
		if err != nil {
			t.Fatal(err)
		}
		record.Status, record.Description, record.Manifest, record.Hooks[0] = Failed, "new", "new manifest", "new hook"
		if err := store.Update(t.Context(), record); err != nil {
			t.Fatal(err)
		}
		stored, err := store.Get(t.Context(), "web", 1)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.ReplaceAll(fmt.Sprintf(documentFormat, Failed, 1), "old", "new") + "\n"
		if label := stored.stored.meta.Labels["status"]; string(stored.document) != want || label != "failed" {
			t.Errorf("%s: got %swant %sand the label %q", helmDriver, stored.document, want, label)
		}

		record.Hooks = nil
		if err := store.Update(t.Context(), record); err == nil {
			t.Errorf("%s: dropping a hook was accepted", helmDriver)
		}
	}
}

func TestCopyIsANewRevisionWithTheSameContent(t *testing.T) {
	for _, helmDriver := range []string{"secret", "configmap"} {
		store := storeWith(t, helmDriver, Deployed)
		first, err := store.Last(t.Context(), "web")
		if err != nil {
			t.Fatal(err)
		}
		copied := first.Copy(3, PendingUpgrade, "copy")
		copied.Holder = "me"
		if err := errors.Join(store.Create(t.Context(), copied), store.Renew(t.Context(), copied)); err != nil {
			t.Fatal(err)
		}
		if err := store.Create(t.Context(), first.Copy(3, Failed, "")); !apierrors.IsAlreadyExists(err) {
			t.Errorf("%s: a second revision 3 gave %v", helmDriver, err)
		}
		last, err := store.Last(t.Context(), "web")
		if err != nil || last.Revision != 3 || last.Labels["status"] != "pending-upgrade" || last.Holder != "me" || last.ApplyMethod != "ssa" ||
			last.stored.meta.Name != "sh.helm.release.v1.web.v3" || !strings.Contains(string(last.document), `"id":9007199254740993`) {
			t.Fatalf("%s: got %+v (%v)", helmDriver, last, err)
		}
		if err := store.Delete(t.Context(), last); err != nil {
			t.Fatal(err)
		}
		if history, err := store.History(t.Context(), "web"); err != nil || len(history) != 1 || history[0].Status != Deployed {
			t.Errorf("%s: the history is %+v (%v)", helmDriver, history, err)
		}
	}
}

func TestCurrentIsWhereAnUpgradeStarts(t *testing.T) {
	const s = Superseded
	for _, test := range []struct {
		history []Status
		want    int // 0 for none
	}{
		{nil, 0},
		{[]Status{s, Deployed, Failed}, 2},
		{[]Status{s, s, s, s, s, s, s, s, Failed, Failed}, 10},
		{[]Status{s, Uninstalled}, 0},
	} {
		record, err := storeWith(t, "", test.history...).Current(t.Context(), "web")
		if test.want == 0 && !errors.Is(err, ErrNotFound) || test.want > 0 && (err != nil || record.Revision != test.want) {
			t.Errorf("%v: got %+v (%v), want revision %d", test.history, record, err, test.want)
		}
	}
}

func TestLastAndCurrent(t *testing.T) {
	for want, histories := range map[string][][]Status{
		"[]":    {nil, {Deployed, Uninstalled}},
		"[2]":   {{Superseded, Deployed}, {Deployed, Deployed}, {Failed, Failed}},
		"[4 2]": {{Deployed, Deployed, Failed, PendingUpgrade}},
	} {
		for _, history := range histories {
			records, err := storeWith(t, "", history...).LastAndCurrent(t.Context(), "web")
			var got []int
			for _, record := range records {
				got = append(got, record.Revision)
			}
			if err != nil || fmt.Sprint(got) != want {
				t.Errorf("%v: got %v (%v), want %s", history, got, err, want)
			}
		}
	}
}

func TestOtherDriversAreRefused(t *testing.T) {
	if _, err := NewStore(nil, "shop", "sql"); err == nil || !strings.Contains(err.Error(), "--post-renderer") {
		t.Errorf("got %v", err)
	}
}
