package flux

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// secrets are texts that an export must not show, since it is committed.
type secrets []string

// Words such as "admin" and "true" turn up anywhere. A test can be left out for them, but an edit cannot.
const shortestUntested, shortestRefused = 4, 8

// secretsIn adds the data of the chart's Secrets to what spec.valuesFrom gave, less what the HelmRelease shows anyway.
func (h *HelmRelease) secretsIn(objects []*release.Object, shown string) secrets {
	found := slices.Clone(h.secrets)
	for _, o := range objects {
		if isSecret(o) {
			found = slices.AppendSeq(found, maps.Values(dataOf(o)))
		}
	}
	found = slices.DeleteFunc(found, func(secret string) bool { return len(secret) < shortestUntested || strings.Contains(shown, secret) })
	for _, secret := range found {
		found = append(found, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	return found
}

var (
	// freeText matches the path of a map whose keys say nothing about its values.
	freeText = regexp.MustCompile(`(?i:annotations|/data|volumeAttributes|/options)/`)
	// structure matches the fields that hold names, labels and Kubernetes' own words. The rules write those,
	// and a Secret that holds all of a release's values has them too.
	structure = regexp.MustCompile(`/(name|namespace|kind|apiVersion|labels|selector|labelSelector|matchLabelKeys|topologyKey|affinity|topologySpreadConstraints|tolerations|` +
		`strategy|updateStrategy|serviceName|ports|\w+Policy)(/|$)`)
)

// shownBy reports whether the value at a path spells out a secret of at least that length.
func (s secrets) shownBy(path string, value *yamldoc.Node, shortest int) bool {
	if isOwnKey(path) || structure.MatchString(path) && !freeText.MatchString(path) {
		return false
	}
	return slices.ContainsFunc(s, func(secret string) bool { return len(secret) >= shortest && strings.Contains(value.Text(), secret) }) ||
		slices.ContainsFunc(slices.Concat(value.Items(), value.Fields()), func(child *yamldoc.Node) bool {
			return s.shownBy(path+"/"+escapePointer.Replace(child.Key()), child, shortest)
		})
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

// texts returns every string and number in a value.
func texts(value *yamldoc.Node) (found []string) {
	for node := range value.Walk() {
		if node.Type() == yamldoc.String || node.Type() == yamldoc.Number {
			found = append(found, node.Text())
		}
	}
	return found
}
