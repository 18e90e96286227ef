// Package argocd fits `helm reshape template` to Argo CD's config management plugins: it turns an
// Application into Helm's arguments, and annotates the result so that a sync can switch kinds.
package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// Application is what Argo CD asks to have rendered.
type Application struct {
	// Args are those of `helm template`, which reads Values on its standard input.
	Args   helmcli.Args
	Values string

	checkout  checkout
	syncWaves bool
}

// ReadApplication reads the environment that Argo CD gives a plugin, which it runs in dir.
func ReadApplication(dir string, environ []string) (*Application, error) {
	env := environment{}
	var faults []error
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if own, isPluginEnv := strings.CutPrefix(name, "ARGOCD_ENV_"); isPluginEnv {
			faults = append(faults, fmt.Errorf("plugin.env has %s, which nothing reads; use plugin.parameters, where values takes the chart's values", own))
		}
		env[name] = value
	}
	// An Application outside Argo CD's namespace is called NAMESPACE_NAME, and neither part can have an underscore.
	name := env["ARGOCD_APP_NAME"][strings.Index(env["ARGOCD_APP_NAME"], "_")+1:]
	if name == "" {
		return nil, errors.New("ARGOCD_APP_NAME is not set: this command is for Argo CD to run; by hand, use `helm reshape template`")
	}
	checkout, err := findCheckout(dir)
	if err != nil {
		return nil, err
	}
	p, parameterErr := readParameters(env["ARGOCD_APP_PARAMETERS"])
	values, valuesErr := valueFlags(p, checkout, env)
	if err := errors.Join(append(faults, parameterErr, valuesErr)...); err != nil {
		return nil, err
	}

	args := helmcli.Args{Command: "template", Positional: []string{cmp.Or(p.releaseName, name), "."}, Flags: values}
	for _, flag := range []helmcli.Flag{
		{Name: "namespace", Value: cmp.Or(p.namespace, env["ARGOCD_APP_NAMESPACE"])},
		{Name: "kube-version", Value: cmp.Or(p.kubeVersion, env["KUBE_VERSION"])},
		{Name: "api-versions", Value: cmp.Or(strings.Join(p.apiVersions, ","), env["KUBE_API_VERSIONS"])},
		{Name: "include-crds", Bare: !p.skipCRDs},
		{Name: "skip-tests", Bare: p.skipTests},
		{Name: "skip-schema-validation", Bare: p.skipSchemaValidation},
	} {
		if flag.Bare || flag.Value != "" {
			args.Flags = append(args.Flags, flag)
		}
	}
	return &Application{Args: args, Values: p.values, checkout: checkout, syncWaves: p.syncWaves}, nil
}

// valueFlags gives values the precedence that they have in Argo CD's own Helm source.
func valueFlags(p parameters, checkout checkout, env environment) (flags []helmcli.Flag, err error) {
	files, err := checkout.valueFiles(p.valueFiles, env, p.ignoreMissingValueFiles)
	for _, file := range append(files, "-") {
		flags = append(flags, helmcli.Flag{Name: "values", Value: file})
	}
	assign := func(flag string, values map[string]string, spell func(string) (string, error)) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			value, fault := spell(values[key])
			// Helm would end the key elsewhere, and take other text for the file's name.
			if strings.ContainsAny(key, "=,") || strings.HasSuffix(key, `\`) {
				fault = errors.New("a key cannot hold = or a comma, or end in a backslash; set this one in values")
			}
			if fault != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", key, fault))
			}
			flags = append(flags, helmcli.Flag{Name: flag, Value: key + "=" + value})
		}
	}
	text := func(value string) (string, error) { return escapeCommas(env.expand(value)), nil }
	assign("set", p.set, text)
	assign("set-string", p.setString, text)
	assign("set-file", p.setFile, func(name string) (string, error) {
		path, err := checkout.locate(name, env)
		if err == nil {
			path, err = checkout.confine(path)
		}
		return helmcli.EscapeValue(path), err
	})
	return flags, err
}

// escapeCommas keeps a value whole, unless it is a list in Helm's braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
}

type environment map[string]string

// expand replaces the variables that describe the Application. The sidecar's own may be secrets, and count as unset.
func (e environment) expand(text string) string {
	return os.Expand(text, func(name string) string {
		switch {
		case name == "$":
			return "$"
		case strings.HasPrefix(name, "ARGOCD_APP_"):
			return e[name]
		}
		return ""
	})
}
