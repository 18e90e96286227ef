package flux

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// File is one that the user gave with --values.
type File struct {
	Name    string
	Content []byte
}

type valuesReference struct {
	Kind, Name, ValuesKey, TargetPath string
	Optional, Literal                 bool
}

// Values composes them as helm-controller does, and returns them as a values file. What the HelmRelease refers
// to is a ConfigMap or Secret in its own file or in one of files, or else the next of files that holds neither.
func (h *HelmRelease) Values(files []File) ([]byte, error) {
	supply := supply{namespace: h.Metadata.Namespace}
	supply.addObjects(h.file)
	for _, file := range files {
		if !supply.addObjects(file.Content) {
			supply.plain = append(supply.plain, file)
		}
	}
	defaults, err := h.valuesFiles(&supply)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	var faults []error
	for i, ref := range h.Spec.ValuesFrom {
		content, err := supply.contentOf(ref)
		if err == nil && (content != "" || !ref.Optional) {
			values, err = h.mergeReference(values, ref, content)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("spec.valuesFrom[%d], %s/%s: %w", i, ref.Kind, ref.Name, err))
		}
	}
	for _, file := range supply.plain {
		faults = append(faults, fmt.Errorf("-f %s stands for no entry of spec.valuesFrom, so Flux would not have its values; put them into spec.values", file.Name))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	text, err := yaml.Marshal(settings.Merge(defaults, settings.Merge(values, h.Spec.Values)))
	h.variables = string(text)
	return text, err
}

// valuesFiles merges those that Flux packs into the chart in place of its values.yaml.
func (h *HelmRelease) valuesFiles(supply *supply) (values map[string]any, err error) {
	for i, name := range h.Spec.Chart.Spec.ValuesFiles {
		if i == 0 && path.Base(name) == "values.yaml" {
			continue
		}
		if i == 0 {
			return nil, errors.New("spec.chart.spec.valuesFiles: Flux then leaves out the chart's values.yaml, which Helm cannot; list that file first")
		}
		content, err := supply.next()
		var more map[string]any
		if err == nil {
			err = yaml.Unmarshal([]byte(content), &more)
		}
		if err != nil {
			return nil, fmt.Errorf("spec.chart.spec.valuesFiles[%d], %s: %w", i, name, err)
		}
		values = settings.Merge(values, more)
	}
	return values, nil
}

var escapeForSet = strings.NewReplacer(`\`, `\\`, ",", `\,`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

func (h *HelmRelease) mergeReference(values map[string]any, ref valuesReference, content string) (map[string]any, error) {
	if ref.TargetPath == "" {
		var more map[string]any
		err := yaml.Unmarshal([]byte(content), &more)
		if ref.Kind == "Secret" {
			h.secrets = append(h.secrets, texts(yamldoc.From(more))...)
		}
		return settings.Merge(values, more), err
	}
	if ref.Kind == "Secret" {
		h.secrets = append(h.secrets, strings.Trim(content, "\"' \r\n"))
	}
	// Flux sets the path in maps that it shares with spec.values, so a path into one of its maps beats spec.values.
	values = settings.Merge(values, h.Spec.Values)
	quoted := func(mark string) bool { return strings.HasPrefix(content, mark) && strings.HasSuffix(content, mark) }
	switch {
	case ref.Literal:
		return values, strvals.ParseIntoString(ref.TargetPath+"="+escapeForSet.Replace(content), values)
	case quoted(`"`) || quoted("'"):
		return values, strvals.ParseIntoString(ref.TargetPath+"="+strings.Trim(content, `"'`), values)
	}
	return values, strvals.ParseInto(ref.TargetPath+"="+content, values)
}

// supply holds what stands in for the cluster's ConfigMaps and Secrets.
type supply struct {
	namespace string
	objects   []*release.Object
	plain     []File
}

// addObjects reports whether a file holds any ConfigMap or Secret.
func (s *supply) addObjects(file []byte) (found bool) {
	for _, o := range release.ReadStored(file, "").Parsed() {
		if o.APIVersion() == "v1" && (o.Kind() == "ConfigMap" || o.Kind() == "Secret") {
			s.objects, found = append(s.objects, o), true
		}
	}
	return found
}

func (s *supply) next() (string, error) {
	if len(s.plain) == 0 {
		return "", errors.New("was not supplied; give its content with -f, or an empty file if it does not exist")
	}
	content := s.plain[0].Content
	s.plain = s.plain[1:]
	return string(content), nil
}

func (s *supply) contentOf(ref valuesReference) (string, error) {
	key := cmp.Or(ref.ValuesKey, "values.yaml")
	for _, o := range s.objects {
		if o.Kind() != ref.Kind || o.Name() != ref.Name || !release.SameNamespace(o.Namespace(), s.namespace) || o.Node.Get("sops").Exists() {
			continue
		}
		content, found := dataOf(o)[key]
		if !found && !ref.Optional {
			return "", errors.New("has no key " + key)
		}
		return content, nil
	}
	return s.next()
}
