package storage

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
)

// Release is the revisions of one release that may be running: the newest deployed one, and all after it.
type Release struct {
	Name, Namespace string
	// Revisions is oldest first, and nil if one cannot be read.
	Revisions []*Record
}

// Releases returns one release, or with "" all that are installed, by namespace and name.
func (s *Store) Releases(ctx context.Context, name string) ([]Release, error) {
	selector := labels.Set{}
	if name != "" {
		selector["name"] = name
	}
	objects, err := s.list(ctx, selector, "status!="+string(Superseded))
	if err != nil {
		return nil, err
	}
	type identity struct{ namespace, name string }
	running := map[identity][]object{}
	for _, o := range objects {
		id := identity{o.meta.Namespace, o.meta.Labels["name"]}
		switch o.status() {
		case Deployed:
			running[id] = []object{o}
		case Uninstalled:
			delete(running, id)
		default:
			running[id] = append(running[id], o)
		}
	}
	ids := slices.SortedFunc(maps.Keys(running), func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	releases := make([]Release, len(ids))
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range ids {
		releases[i] = Release{Name: id.name, Namespace: id.namespace}
		decoding.Go(func() error {
			for _, o := range running[id] {
				record, unreadable := o.record()
				if releases[i].Revisions = append(releases[i].Revisions, record); unreadable != nil {
					releases[i].Revisions = nil // One broken record must not hide the other releases.
					break
				}
			}
			return nil
		})
	}
	return releases, decoding.Wait()
}
