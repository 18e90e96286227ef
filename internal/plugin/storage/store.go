package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// ErrNotFound says that the release or revision does not exist.
var ErrNotFound = errors.New("release: not found")

// Store is the releases of one namespace.
type Store struct{ driver driver }

// NewStore opens the storage that a value of HELM_DRIVER names.
func NewStore(client corev1.CoreV1Interface, namespace, helmDriver string) (*Store, error) {
	switch helmDriver {
	case "", "secret", "secrets":
		return &Store{secrets{client.Secrets(namespace)}}, nil
	case "configmap", "configmaps":
		return &Store{configMaps{client.ConfigMaps(namespace)}}, nil
	}
	return nil, fmt.Errorf("HELM_DRIVER is %q, and the plugin reads only releases stored by the secret and configmap drivers; use plain Helm with --post-renderer", helmDriver)
}

// Get returns one revision of a release.
func (s *Store) Get(ctx context.Context, name string, revision int) (*Record, error) {
	return s.newest(ctx, labels.Set{"name": name, "version": strconv.Itoa(revision)})
}

// Last returns a release's newest revision, whatever its status.
func (s *Store) Last(ctx context.Context, name string) (*Record, error) {
	return s.newest(ctx, labels.Set{"name": name})
}

// Current returns the revision that an upgrade starts from: the newest one that
// is deployed, or else the last. An uninstalled release has none.
func (s *Store) Current(ctx context.Context, name string) (*Record, error) {
	record, err := s.newest(ctx, labels.Set{"name": name, "status": string(Deployed)})
	if errors.Is(err, ErrNotFound) {
		record, err = s.Last(ctx, name)
	}
	if err == nil && record.Status == Uninstalled {
		return nil, ErrNotFound
	}
	return record, err
}

// FirstRevisions returns revision 1 of every release that still has it.
func (s *Store) FirstRevisions(ctx context.Context) ([]*Record, error) {
	return s.all(ctx, labels.Set{"version": "1"})
}

// Update stores a record's changes in one write. If the stored record has
// changed since it was read, that fails with Kubernetes' conflict error.
func (s *Store) Update(ctx context.Context, record *Record) error {
	payload, err := record.encode()
	if err == nil {
		changed := object{meta: *record.stored.meta.DeepCopy(), payload: payload, write: record.stored.write}
		metav1.SetMetaDataLabel(&changed.meta, "status", string(record.Status)) // Helm queries by it.
		if changed.meta, err = changed.write(ctx, changed.meta, payload); err == nil {
			record.stored = changed
			return nil
		}
	}
	return fmt.Errorf("rewriting revision %d of release %s: %w", record.Revision, record.Name, err)
}

func (s *Store) newest(ctx context.Context, selector labels.Set) (*Record, error) {
	objects, err := s.list(ctx, selector)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, ErrNotFound
	}
	return objects[len(objects)-1].record()
}

func (s *Store) all(ctx context.Context, selector labels.Set) ([]*Record, error) {
	objects, err := s.list(ctx, selector)
	if err != nil {
		return nil, err
	}
	records := make([]*Record, len(objects))
	for i, stored := range objects {
		if records[i], err = stored.record(); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (s *Store) list(ctx context.Context, set labels.Set) ([]object, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Merge(set, labels.Set{"owner": "helm"}))
	if err != nil {
		return nil, fmt.Errorf("release name is invalid: %s", set["name"])
	}
	objects, err := s.driver.list(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("reading Helm's releases: %w", err)
	}
	slices.SortFunc(objects, func(a, b object) int { return cmp.Compare(a.revision(), b.revision()) })
	return objects, nil
}
