package flux

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// secrets are texts that an export must not show, since it is committed.
type secrets []string

// shortestSecret keeps words such as "admin" and "true" from counting as one wherever they appear.
const shortestSecret = 8

// secretsIn adds the data of the chart's Secrets to what spec.valuesFrom gave, less what the HelmRelease shows anyway.
func (h *HelmRelease) secretsIn(objects []*release.Object) secrets {
	found := slices.Clone(h.secrets)
	for _, o := range objects {
		if isSecret(o) {
			found = slices.AppendSeq(found, maps.Values(dataOf(o)))
		}
	}
	stream, _ := readStream(h.file) // Parse has read it.
	root := stream.Documents[h.document].Root()
	root.Get("spec").Delete("postRenderers")
	shown := strings.Join(texts(root), "\n")
	return slices.DeleteFunc(found, func(secret string) bool { return len(secret) < shortestSecret || strings.Contains(shown, secret) })
}

// shownBy looks only where a chart may spell a secret out. Elsewhere the same text is a name or a label.
func (s secrets) shownBy(path string, value *yamldoc.Node) bool {
	if !strings.Contains(path, "ontainers") && !strings.Contains(path, "/annotations") && !strings.HasPrefix(path, "/data") || isOwnKey(path) {
		return false
	}
	text := strings.Join(texts(value), "\n")
	return slices.ContainsFunc(s, func(secret string) bool { return strings.Contains(text, secret) })
}

func isSecret(o *release.Object) bool { return o.Kind() == "Secret" && o.Group() == "" }

// dataOf returns the entries of a ConfigMap or a Secret, decoded.
func dataOf(o *release.Object) map[string]string {
	data := map[string]string{}
	for key, value := range o.Node.Get("data").StringMap() {
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && isSecret(o) {
			value = string(decoded)
		}
		data[key] = value
	}
	maps.Copy(data, o.Node.Get("stringData").StringMap())
	return data
}

// texts returns every string in a value.
func texts(value *yamldoc.Node) (found []string) {
	for node := range value.Walk() {
		if node.Type() == yamldoc.String {
			found = append(found, node.Text())
		}
	}
	return found
}
