package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// ChangesTemplate reports whether Helm, going from one pod template to another, changes the one that is live.
// Helm reverts what others have changed, and keeps what they have added.
func ChangesTemplate(stored, wanted, live *yamldoc.Node) (bool, error) {
	var texts [3][]byte
	for i, template := range []*yamldoc.Node{stored, wanted, live} {
		text, err := json.Marshal(template)
		if err != nil {
			return false, err
		}
		texts[i] = text
	}
	schema, err := strategicpatch.NewPatchMetaFromStruct(corev1.PodTemplateSpec{})
	if err != nil {
		return false, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(texts[0], texts[1], texts[2], schema, true)
	if err != nil {
		return false, err
	}
	patched, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(texts[2], patch, schema)
	if err != nil {
		return false, err
	}
	before, beforeErr := asStored(texts[2])
	after, afterErr := asStored(patched)
	return !before.Equal(after), errors.Join(beforeErr, afterErr)
}

// asStored spells a template as the API server does, less the values that it fills in.
func asStored(text []byte) (*yamldoc.Node, error) {
	var typed corev1.PodTemplateSpec
	if err := json.Unmarshal(text, &typed); err != nil {
		return nil, err
	}
	spec := &typed.Spec
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount), ""
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, list := range []corev1.ResourceList{container.Resources.Requests, container.Resources.Limits} {
			for name, quantity := range list { // Controllers compare by value, so 1Gi is 1073741824.
				list[name] = *resource.NewMilliQuantity(quantity.MilliValue(), resource.DecimalSI)
			}
		}
	}
	for i, volume := range spec.Volumes {
		if volume.VolumeSource == (corev1.VolumeSource{}) {
			spec.Volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}
	template, err := yamldoc.FromAny(typed)
	deleteDefaults(template.Get("spec"), podDefaults)
	for node := range template.Walk() {
		if image := node.Get("image").Text(); image != "" && node.Get("imagePullPolicy").Text() == defaultPullPolicy(image) {
			node.Delete("imagePullPolicy")
		}
		if !slices.Contains([]string{"labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"}, node.Key()) {
			deleteDefaults(node, serverDefaults)
		}
	}
	return template, err
}

func deleteDefaults(node *yamldoc.Node, defaults map[string]string) {
	node.DeleteFunc(func(field *yamldoc.Node) bool {
		value, has := defaults[field.Key()]
		return has && field.Text() == value && field.Len() == 0
	})
}

// podDefaults are for the pod's own fields. Their namesakes in a container or a probe have none.
var podDefaults = map[string]string{
	"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": "30", "securityContext": "",
}

var serverDefaults = map[string]string{
	"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "protocol": "TCP", "scheme": "HTTP", "path": "/",
	"timeoutSeconds": "1", "periodSeconds": "10", "successThreshold": "1", "failureThreshold": "3",
	"defaultMode": "420", "expirationSeconds": "3600", "apiVersion": "v1", "volumeMode": "Filesystem", "type": "", "service": "",
}

func defaultPullPolicy(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || tag == "" && digest == "" {
		return string(corev1.PullAlways)
	}
	return string(corev1.PullIfNotPresent)
}
