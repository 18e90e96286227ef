package helm3_test

import (
	"fmt"
	"log"
	"regexp"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/helm-reshape/helm-reshape/postrender"
)

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`

// The settings come with the release's values.
func Example() {
	web := &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0"},
		Templates: []*chart.File{{Name: "templates/web.yaml", Data: []byte(deployment)}},
	}
	values := map[string]any{"reshape": map[string]any{"kind": "DaemonSet"}}

	install := action.NewInstall(&action.Configuration{Log: log.Printf})
	install.ReleaseName, install.DryRun, install.ClientOnly = "web", true, true
	install.PostRenderer = &postrender.Renderer{Values: values, OnWarning: func(warning postrender.Finding) { log.Print(warning) }}
	installed, err := install.Run(web, values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile(`(?m)^kind: \w+`).FindString(installed.Manifest))
	// Output: kind: DaemonSet
}
