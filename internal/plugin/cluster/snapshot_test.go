package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/helm-reshape/helm-reshape/internal/plugin/storage"
)

// serveLongLists answers each list with as many items, in the pages that are asked for. Each item could be a release's record.
func serveLongLists(t *testing.T, items int) (*kubernetes.Clientset, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		first, _ := strconv.Atoi(r.FormValue("continue"))
		limit, err := strconv.Atoi(r.FormValue("limit"))
		if err != nil || r.Method != http.MethodGet {
			t.Errorf("%s %s is not for a page", r.Method, r.URL)
		}
		var page []string
		for i := first; i < min(first+limit, items); i++ {
			page = append(page, fmt.Sprintf(`{"metadata": {"name": "web-%d", "labels": {"name": "web-%[1]d", "status": "deployed"}}}`, i))
		}
		next := ""
		if limit > 0 && first+limit < items {
			next = strconv.Itoa(first + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"metadata": {"continue": %q}, "items": [%s]}`, next, strings.Join(page, ","))
	}))
	t.Cleanup(server.Close)
	return kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1}), requests
}

func TestRequestsGrowOnlyByPaging(t *testing.T) {
	const resources = 9
	for items, pages := range map[int]int32{1: 1, 500: 1, 1001: 3} {
		client, requests := serveLongLists(t, items)
		snapshot, err := Reader{Client: client}.Snapshot(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		if got := requests.Swap(0); len(snapshot.Objects) != resources*items || got != resources*pages {
			t.Errorf("%d of each resource: read %d objects in %d requests", items, len(snapshot.Objects), got)
		}

		store, err := storage.NewStore(client.CoreV1(), "", "secret")
		if err != nil {
			t.Fatal(err)
		}
		releases, err := store.Releases(t.Context(), "")
		if got := requests.Load(); err != nil || len(releases) != items || got != pages {
			t.Errorf("%d releases: read %d in %d requests: %v", items, len(releases), got, err)
		}
	}
}
