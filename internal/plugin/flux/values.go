package flux

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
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
	supply := h.supplyOf(files)
	defaults, err := h.valuesFiles(supply)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	var faults []error
	for i, ref := range h.Spec.ValuesFrom {
		content, err := supply.contentOf(ref, h.Metadata.Namespace)
		if err == nil && (content != "" || !ref.Optional) {
			if values, err = h.mergeReference(values, ref, content); err != nil && ref.Kind == "Secret" { // Parsers quote their input.
				err = errors.New("cannot be set at " + cmp.Or(ref.TargetPath, "the top level") + "; it must be a YAML map, or with a targetPath a value for --set")
			}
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
	h.values, err = yaml.Marshal(settings.Merge(defaults, settings.Merge(values, h.Spec.Values)))
	return h.values, err
}

// valuesFiles merges those that Flux packs into the chart in place of its values.yaml.
func (h *HelmRelease) valuesFiles(supply *supply) (values map[string]any, err error) {
	for i, name := range h.Spec.Chart.Spec.ValuesFiles {
		if i == 0 && path.Clean(name) == h.ownValuesFile() {
			continue
		}
		if i == 0 {
			return nil, fmt.Errorf("spec.chart.spec.valuesFiles: Flux then leaves out the chart's values.yaml, which Helm cannot; list %s first", h.ownValuesFile())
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

// supply holds what stands in for the cluster's ConfigMaps, Secrets and chart sources.
type supply struct {
	objects []*release.Object
	plain   []File
}

func (h *HelmRelease) supplyOf(files []File) *supply {
	objectsIn := func(file []byte) []*release.Object {
		return slices.DeleteFunc(release.ReadStored(file, "").Parsed(), func(o *release.Object) bool {
			return o.Group() != "source.toolkit.fluxcd.io" && (o.APIVersion() != "v1" || o.Kind() != "ConfigMap" && o.Kind() != "Secret")
		})
	}
	s := &supply{objects: objectsIn(h.file)}
	for _, file := range files {
		objects := objectsIn(file.Content)
		if s.objects = append(s.objects, objects...); len(objects) == 0 {
			s.plain = append(s.plain, file)
		}
	}
	return s
}

// find passes over an encrypted object.
func (s *supply) find(kind, name, namespace string) *release.Object {
	for _, o := range s.objects {
		if o.Kind() == kind && o.Name() == name && release.SameNamespace(o.Namespace(), namespace) && !o.Node.Get("sops").Exists() {
			return o
		}
	}
	return nil
}

func (s *supply) next() (string, error) {
	if len(s.plain) == 0 {
		return "", errors.New("was not supplied; give its content with -f, or an empty file if it does not exist")
	}
	content := s.plain[0].Content
	s.plain = s.plain[1:]
	return string(content), nil
}

func (s *supply) contentOf(ref valuesReference, namespace string) (string, error) {
	o, key := s.find(ref.Kind, ref.Name, namespace), cmp.Or(ref.ValuesKey, "values.yaml")
	if o == nil {
		return s.next()
	}
	content, found := dataOf(o)[key]
	if !found && !ref.Optional {
		return "", errors.New("has no key " + key)
	}
	return content, nil
}
