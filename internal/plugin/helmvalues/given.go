package helmvalues

import (
	"cmp"
	"fmt"

	"sigs.k8s.io/yaml"

	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// givenValues merges the values of the command line.
func (r *Request) givenValues() (map[string]any, error) {
	values := map[string]any{}
	for _, flag := range r.Args.Only("values").Flags {
		tree, err := r.readValuesFile(flag)
		if err != nil {
			return nil, err
		}
		values = settings.Merge(values, tree)
	}
	for _, set := range settings.SetFlags {
		for _, flag := range r.Args.Only(set.Name).Flags {
			if flag.Content != nil {
				flag.Value += "-" // It lacks a file's name, and any will do.
			}
			if err := set.Assign(flag.Value, values, func(path string) ([]byte, error) { return contentOf(flag, path) }); err != nil {
				return nil, fmt.Errorf("failed parsing --%s: %w", set.Name, err)
			}
		}
	}
	return values, nil
}

func (r *Request) readValuesFile(flag helmcli.Flag) (map[string]any, error) {
	content, err := contentOf(flag, flag.Value)
	if err != nil {
		return nil, err
	}
	tree, err := r.parseValues(content)
	if err != nil {
		return nil, fmt.Errorf("failed to parse %s: %w", cmp.Or(flag.Value, "--values"), err)
	}
	return tree, nil
}

// parseValues reads a values file. Helm 3 stops after the first document, and
// Helm 4 merges them all.
func (r *Request) parseValues(content []byte) (values map[string]any, err error) {
	if r.helm.Major == 4 {
		return settings.ParseValues(content)
	}
	err = yaml.Unmarshal(content, &values)
	return values, err
}
