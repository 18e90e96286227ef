package postrender_test

import (
	"bytes"
	"fmt"
	"regexp"

	reshape "github.com/helm-reshape/helm-reshape/postrender"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

const agent = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: agent, image: agent}]}
`

const autoscaler = `---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: agent}
spec: {scaleTargetRef: {kind: Deployment, name: agent}, maxReplicas: 9}
`

func ExampleRenderer_Render() {
	renderer := reshape.Renderer{Values: map[string]any{"reshape": map[string]any{"kind": "Deployment", "replicas": 3}}}
	result, err := renderer.Render([]byte(agent))
	if err != nil {
		panic(err)
	}
	for _, finding := range result.Findings {
		fmt.Println(finding.Object, finding.ID)
	}
	// Output:
	// Deployment/agent converted
	// Deployment/agent field-converted
	// Deployment/agent replicas-set
	// PodDisruptionBudget/agent pdb-added
	// Deployment/agent anti-affinity-set
}

func ExampleRenderer_Run() {
	renderer := reshape.Renderer{
		Settings: valuesschema.Settings{Workload: valuesschema.Workload{
			Kind: "Deployment", Replicas: new(4),
			PDB: valuesschema.PDB{MaxUnavailable: &valuesschema.Amount{Number: 50, Percent: true}},
		}},
		OnWarning: func(warning reshape.Finding) { fmt.Println(warning.Object, warning.ID) },
	}
	output, err := renderer.Run(bytes.NewBufferString(agent + autoscaler))
	if err != nil {
		panic(err)
	}
	fmt.Println(regexp.MustCompile(`maxUnavailable: .*`).FindString(output.String()))
	// Output:
	// Deployment/agent replicas-autoscaled
	// maxUnavailable: "50%"
}

func ExampleExitCode() {
	renderer := reshape.Renderer{Values: map[string]any{"reshape": map[string]string{"knid": "Deployment"}}}
	_, err := renderer.Render([]byte(agent))
	fmt.Println(err)
	fmt.Println(reshape.ExitCode(err))
	// Output:
	// 1 problem, so nothing was changed
	// error: reshape.knid: is not a setting [bad-setting]
	//   did you mean "kind"?
	// 2
}
