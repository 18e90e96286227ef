package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// ErrNotFound says that the release or revision does not exist.
var ErrNotFound = errors.New("release: not found")

// RenewManager is the field manager of Store.Renew, which tells its writes from those that change a release.
const RenewManager = "helm-reshape-renew"

// pageSize is kubectl's.
const pageSize = 500

// Store is the releases of one namespace or, only to read, with "" of all.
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

// LastAndCurrent returns the revisions whose pods may be running: the last, and then the current one if that
// is another. A release that is missing or uninstalled has none, though Helm 3 may have left one marked as deployed.
func (s *Store) LastAndCurrent(ctx context.Context, name string) ([]*Record, error) {
	objects, err := s.list(ctx, labels.Set{"name": name})
	if err != nil || len(objects) == 0 {
		return nil, err
	}
	last, err := objects[len(objects)-1].record()
	if err != nil || last.Status == Uninstalled {
		return nil, err
	}
	for _, o := range slices.Backward(objects) {
		if last.Status != Deployed && o.status() == Deployed {
			current, err := o.record()
			if err != nil {
				return nil, err
			}
			return []*Record{last, current}, nil
		}
	}
	return []*Record{last}, nil
}

// FirstRevisions returns revision 1 of every release that still has it.
func (s *Store) FirstRevisions(ctx context.Context) ([]*Record, error) {
	return s.all(ctx, labels.Set{"version": "1"})
}

// History returns every revision of a release, oldest first.
func (s *Store) History(ctx context.Context, name string) ([]*Record, error) {
	return s.all(ctx, labels.Set{"name": name})
}

// Create stores a new revision. If one has its number, that fails with Kubernetes' "already exists".
func (s *Store) Create(ctx context.Context, record *Record) error {
	created, err := record.object()
	if err == nil {
		created.meta, err = s.driver.create(ctx, created, metav1.CreateOptions{})
	}
	return record.wrote("storing", created, err)
}

// Update stores a record's changes in one write. If the stored record has
// changed since it was read, that fails with Kubernetes' conflict error.
func (s *Store) Update(ctx context.Context, record *Record) error {
	changed, err := record.object()
	if err == nil {
		changed.meta, err = s.driver.update(ctx, changed, metav1.UpdateOptions{})
	}
	return record.wrote("rewriting", changed, err)
}

// Renew shows that the record's holder is alive, and changes nothing else. It fails as Update does.
func (s *Store) Renew(ctx context.Context, record *Record) (err error) {
	renewed := object{*record.stored.meta.DeepCopy(), record.stored.payload}
	metav1.SetMetaDataAnnotation(&renewed.meta, renewedAnnotation, time.Now().Format(time.RFC3339Nano))
	renewed.meta, err = s.driver.update(ctx, renewed, metav1.UpdateOptions{FieldManager: RenewManager})
	return record.wrote("renewing", renewed, err)
}

// Delete removes a revision, but not another that has taken its number since it was read.
func (s *Store) Delete(ctx context.Context, record *Record) error {
	err := s.driver.Delete(ctx, record.stored.meta.Name, *metav1.NewPreconditionDeleteOptions(string(record.stored.meta.UID)))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return record.wrote("deleting", record.stored, err)
}

func (r *Record) wrote(doing string, stored object, err error) error {
	if err != nil {
		return fmt.Errorf("%s revision %d of release %s: %w", doing, r.Revision, r.Name, err)
	}
	r.stored = stored
	return nil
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
	var records []*Record
	for _, stored := range objects {
		if record, err := stored.record(); err == nil { // Helm skips the others too.
			records = append(records, record)
		}
	}
	return records, nil
}

func (s *Store) list(ctx context.Context, set labels.Set, more ...string) (objects []object, err error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Merge(set, labels.Set{"owner": "helm"}))
	if err != nil {
		return nil, fmt.Errorf("release name is invalid: %s", set["name"])
	}
	options := metav1.ListOptions{LabelSelector: strings.Join(append(more, selector.String()), ","), Limit: pageSize}
	for first := true; first || options.Continue != ""; first = false {
		var page []object
		if page, options.Continue, err = s.driver.list(ctx, options); err != nil {
			return nil, fmt.Errorf("reading Helm's releases: %w", err)
		}
		objects = append(objects, page...)
	}
	slices.SortFunc(objects, func(a, b object) int { return cmp.Compare(a.revision(), b.revision()) })
	return objects, nil
}
