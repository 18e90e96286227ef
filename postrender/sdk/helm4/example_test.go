package helm4_test

import (
	"fmt"
	"log"
	"regexp"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/helm-reshape/helm-reshape/postrender"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

// The settings are typed, and the chart knows nothing of them.
func Example() {
	chart, err := loader.Load("../../../e2e/testdata/switching")
	if err != nil {
		log.Fatal(err)
	}
	install := action.NewInstall(action.NewConfiguration())
	install.ReleaseName, install.DryRunStrategy = "web", action.DryRunClient
	install.PostRenderer = &postrender.Renderer{Settings: valuesschema.Settings{Workload: valuesschema.Workload{Kind: "DaemonSet"}}}
	installed, err := install.Run(chart, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile(`(?m)^kind: D\w+`).FindAllString(installed.(*release.Release).Manifest, -1))
	// Output: [kind: DaemonSet]
}
