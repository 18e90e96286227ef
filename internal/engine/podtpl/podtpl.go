// Package podtpl renders podTemplateTpl. A template sees only the workload, and
// gives the same result on every machine and at every time.
package podtpl

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// maxOutput is above what Kubernetes would store.
const maxOutput = 4 << 20

// unrepeatable are the functions that sprig calls hermetic, though they read the clock, the time zone or random numbers.
var unrepeatable = []string{
	"ago", "durationRound", "toDate", "mustToDate", "randInt", "shuffle", "bcrypt", "htpasswd", "encryptAES",
	"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

func functions() template.FuncMap {
	funcs := sprig.HermeticTxtFuncMap()
	for _, name := range unrepeatable {
		delete(funcs, name)
	}
	// sprig returns these in random order.
	funcs["keys"] = func(dicts ...map[string]any) (keys []string) {
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	funcs["values"] = func(dict map[string]any) (values []any) {
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			values = append(values, dict[key])
		}
		return values
	}
	// sprig never ends merging a dictionary into one that it holds, so it gets copies.
	deepCopy := funcs["deepCopy"].(func(any) any)
	for name, mustName := range map[string]string{"merge": "mustMerge", "mergeOverwrite": "mustMergeOverwrite"} {
		merge := funcs[mustName].(func(map[string]any, ...map[string]any) (any, error))
		funcs[name] = func(into map[string]any, sources ...map[string]any) (any, error) {
			return merge(into, deepCopy(sources).([]map[string]any)...)
		}
		funcs[mustName] = funcs[name]
	}
	funcs["toYaml"] = func(value any) (string, error) {
		node, err := yamldoc.FromAny(value)
		return strings.TrimSuffix(node.YAML(), "\n"), err
	}
	return funcs
}

// Cache parses each template once. The zero value is ready.
type Cache struct {
	parsed map[string]*program
}

// program is a template that counts its work.
type program struct {
	*template.Template
	meter meter
}

func compile(text string) (p *program, err error) {
	p = &program{}
	if p.Template, err = template.New("podTemplateTpl").Option("missingkey=error").Funcs(p.meter.functions(functions())).Parse(text); err != nil {
		return nil, err
	}
	for _, each := range p.Templates() {
		instrument(each.Root)
	}
	return p, nil
}

func (p *program) run(data templateData) (string, error) {
	p.meter.used = 0
	var output limitedBuilder
	err := p.Execute(&output, data)
	switch {
	case p.meter.err != nil: // It stays set, so that further workloads fail at once.
		return "", p.meter.err
	case err != nil:
		return "", errors.New(uncounted(err.Error()))
	}
	return output.text.String(), nil
}

// uncounted takes what instrument added out of the commands that an error quotes.
func uncounted(message string) string {
	message = regexp.MustCompile(`\(([$.][\w.]*|"(?:[^"\\]|\\.)*") \| `+countValue+`\)`).ReplaceAllString(message, "$1")
	return strings.NewReplacer(" | "+countValue, "", " at <"+countValue+">", "").Replace(message)
}

// Workload is what a template is rendered for.
type Workload struct {
	Name, Namespace, Kind string
	Labels, Pod           *yamldoc.Node
}

// data returns the workload as a template sees it. sprig's dictionary functions take only map[string]any.
func (w Workload) data() templateData {
	labels, pod := map[string]any{}, map[string]any{}
	for key, value := range w.Labels.StringMap() {
		labels[key] = value
	}
	for _, key := range []string{"metadata", "spec"} {
		if pod[key] = w.Pod.Get(key).Value(); pod[key] == nil {
			pod[key] = map[string]any{}
		}
	}
	return templateData{w.Name, w.Namespace, w.Kind, labels, pod}
}

// Render runs a template for a workload, and parses the YAML that it writes.
func (c *Cache) Render(text string, w Workload) (*yamldoc.Node, error) {
	if c.parsed[text] == nil {
		parsed, err := compile(text)
		if err != nil {
			return nil, err
		}
		if c.parsed == nil {
			c.parsed = map[string]*program{}
		}
		c.parsed[text] = parsed
	}
	output, err := c.parsed[text].run(w.data())
	if err != nil {
		return nil, err
	}
	// Helm prints nothing for a missing value too.
	patch, err := yamldoc.Parse(strings.ReplaceAll(output, "<no value>", ""))
	if err != nil {
		return nil, fmt.Errorf("for %s it renders bad YAML: %w", w.Name, err)
	}
	return patch, nil
}

type templateData struct {
	Name, Namespace, Kind string
	Labels, Pod           map[string]any
}

type limitedBuilder struct{ text strings.Builder }

func (b *limitedBuilder) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxOutput {
		return 0, errors.New("it renders more than the limit of 4 MiB")
	}
	return b.text.Write(data)
}
