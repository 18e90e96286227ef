package storage

import (
	"context"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const payloadKey = "release"

// object is the Secret or ConfigMap that holds a record.
type object struct {
	meta    metav1.ObjectMeta
	payload string
	// write replaces the two fields above, and returns the metadata as stored.
	write func(ctx context.Context, meta metav1.ObjectMeta, payload string) (metav1.ObjectMeta, error)
}

func (o object) revision() int {
	revision, _ := strconv.Atoi(o.meta.Labels["version"])
	return revision
}

func (o object) record() (*Record, error) {
	record, err := decode(o)
	if err != nil {
		return nil, fmt.Errorf("%s holds no readable release: %w", o.meta.Name, err)
	}
	return record, nil
}

type driver interface {
	list(ctx context.Context, options metav1.ListOptions) ([]object, error)
}

type secrets struct{ client corev1.SecretInterface }

func (d secrets) list(ctx context.Context, options metav1.ListOptions) ([]object, error) {
	list, err := d.client.List(ctx, options)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, secret := range list.Items {
		write := func(ctx context.Context, meta metav1.ObjectMeta, payload string) (metav1.ObjectMeta, error) {
			secret.ObjectMeta, secret.Data[payloadKey] = meta, []byte(payload)
			stored, err := d.client.Update(ctx, &secret, metav1.UpdateOptions{})
			if err != nil {
				return meta, err
			}
			return stored.ObjectMeta, nil
		}
		objects = append(objects, object{secret.ObjectMeta, string(secret.Data[payloadKey]), write})
	}
	return objects, nil
}

type configMaps struct{ client corev1.ConfigMapInterface }

func (d configMaps) list(ctx context.Context, options metav1.ListOptions) ([]object, error) {
	list, err := d.client.List(ctx, options)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, configMap := range list.Items {
		write := func(ctx context.Context, meta metav1.ObjectMeta, payload string) (metav1.ObjectMeta, error) {
			configMap.ObjectMeta, configMap.Data[payloadKey] = meta, payload
			stored, err := d.client.Update(ctx, &configMap, metav1.UpdateOptions{})
			if err != nil {
				return meta, err
			}
			return stored.ObjectMeta, nil
		}
		objects = append(objects, object{configMap.ObjectMeta, configMap.Data[payloadKey], write})
	}
	return objects, nil
}
