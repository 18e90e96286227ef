package storage

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const payloadKey = "release"

// object is the Secret or ConfigMap that holds a record.
type object struct {
	meta    metav1.ObjectMeta
	payload string
}

func (o object) revision() int {
	revision, _ := strconv.Atoi(o.meta.Labels["version"])
	return revision
}

func (o object) status() Status { return Status(o.meta.Labels["status"]) }

func (o object) record() (*Record, error) {
	record, err := decode(o)
	if err != nil {
		return nil, fmt.Errorf("%s holds no readable release: %w", o.meta.Name, err)
	}
	return record, nil
}

// driver's list returns one page, and its create and update return the metadata as stored.
type driver interface {
	list(ctx context.Context, options metav1.ListOptions) (objects []object, next string, err error)
	create(ctx context.Context, o object, options metav1.CreateOptions) (metav1.ObjectMeta, error)
	update(ctx context.Context, o object, options metav1.UpdateOptions) (metav1.ObjectMeta, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

type secrets struct{ typedcorev1.SecretInterface }

func (d secrets) list(ctx context.Context, options metav1.ListOptions) (objects []object, next string, err error) {
	list, err := d.List(ctx, options)
	if err != nil {
		return nil, "", err
	}
	for _, secret := range list.Items {
		objects = append(objects, object{secret.ObjectMeta, string(secret.Data[payloadKey])})
	}
	return objects, list.Continue, nil
}

func (o object) secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: o.meta, Type: "helm.sh/release.v1", Data: map[string][]byte{payloadKey: []byte(o.payload)}}
}

func (d secrets) create(ctx context.Context, o object, options metav1.CreateOptions) (metav1.ObjectMeta, error) {
	return metadataOf(d.Create(ctx, o.secret(), options))
}

func (d secrets) update(ctx context.Context, o object, options metav1.UpdateOptions) (metav1.ObjectMeta, error) {
	return metadataOf(d.Update(ctx, o.secret(), options))
}

type configMaps struct{ typedcorev1.ConfigMapInterface }

func (d configMaps) list(ctx context.Context, options metav1.ListOptions) (objects []object, next string, err error) {
	list, err := d.List(ctx, options)
	if err != nil {
		return nil, "", err
	}
	for _, configMap := range list.Items {
		objects = append(objects, object{configMap.ObjectMeta, configMap.Data[payloadKey]})
	}
	return objects, list.Continue, nil
}

func (o object) configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: o.meta, Data: map[string]string{payloadKey: o.payload}}
}

func (d configMaps) create(ctx context.Context, o object, options metav1.CreateOptions) (metav1.ObjectMeta, error) {
	return metadataOf(d.Create(ctx, o.configMap(), options))
}

func (d configMaps) update(ctx context.Context, o object, options metav1.UpdateOptions) (metav1.ObjectMeta, error) {
	return metadataOf(d.Update(ctx, o.configMap(), options))
}

func metadataOf(stored metav1.ObjectMetaAccessor, err error) (metav1.ObjectMeta, error) {
	if err != nil {
		return metav1.ObjectMeta{}, err
	}
	return *stored.GetObjectMeta().(*metav1.ObjectMeta), nil
}
