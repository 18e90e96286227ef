package argocd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/helm-reshape/helm-reshape/internal/spelling"
)

// parameters are the Application's spec.source.plugin.parameters.
type parameters struct {
	releaseName, namespace, kubeVersion, values string
	valueFiles, apiVersions                     []string
	set, setString, setFile                     map[string]string

	ignoreMissingValueFiles, skipCRDs, skipTests, skipSchemaValidation, syncWaves bool
}

// byName has the names of spec.source.helm, and two more: stringParameters and syncWaves.
func (p *parameters) byName() map[string]any {
	return map[string]any{
		"releaseName":             &p.releaseName,
		"namespace":               &p.namespace,
		"kubeVersion":             &p.kubeVersion,
		"apiVersions":             &p.apiVersions,
		"valueFiles":              &p.valueFiles,
		"ignoreMissingValueFiles": &p.ignoreMissingValueFiles,
		"values":                  &p.values,
		"parameters":              &p.set,
		"stringParameters":        &p.setString,
		"fileParameters":          &p.setFile,
		"skipCrds":                &p.skipCRDs,
		"skipTests":               &p.skipTests,
		"skipSchemaValidation":    &p.skipSchemaValidation,
		"syncWaves":               &p.syncWaves,
	}
}

// parameter is one entry of ARGOCD_APP_PARAMETERS.
type parameter struct {
	Name   string
	String *string
	Array  []string
	Map    map[string]string
}

func readParameters(text string) (parameters, error) {
	p := parameters{syncWaves: true}
	var given []parameter
	if err := json.Unmarshal([]byte(cmp.Or(text, "[]")), &given); err != nil {
		return p, fmt.Errorf("ARGOCD_APP_PARAMETERS: %w", err)
	}
	fields, seen := p.byName(), map[string]bool{}
	var faults []error
	for _, entry := range given {
		var err error
		switch field := fields[entry.Name]; {
		case field == nil:
			err = errors.New("is unknown; " + spelling.Suggest(entry.Name, slices.Sorted(maps.Keys(fields))))
		case seen[entry.Name]:
			err = errors.New("is given twice; keep one")
		default:
			err = entry.storeIn(field)
		}
		if seen[entry.Name] = true; err != nil {
			faults = append(faults, fmt.Errorf("the plugin parameter %q %w", entry.Name, err))
		}
	}
	return p, errors.Join(faults...)
}

func (p parameter) storeIn(field any) (err error) {
	switch field := field.(type) {
	case *[]string:
		if *field = p.Array; p.Array == nil || p.String != nil || p.Map != nil {
			return errors.New("takes only `array`")
		}
	case *map[string]string:
		if *field = p.Map; p.Map == nil || p.String != nil || p.Array != nil {
			return errors.New("takes only `map`")
		}
	case *string:
		if p.String == nil || p.Array != nil || p.Map != nil {
			return errors.New("takes only `string`")
		}
		*field = *p.String
	case *bool:
		var text string
		if err = p.storeIn(&text); err != nil {
			return err
		}
		if *field, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf(`is "true" or "false", not %q`, text)
		}
	}
	return nil
}
