package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/cli"
)

// crowded is more workloads than a message names, with one label and one anti-affinity term, and then more documents.
func crowded(more ...string) (manifests string) {
	for i := range 30 {
		manifests += fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: w%02d}, spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}}}
`, i)
	}
	return manifests + "---\n" + strings.Join(more, "\n---\n")
}

func reportOn[T any](t *testing.T, manifests string, args ...string) (report T) {
	t.Helper()
	var out, errs strings.Builder
	cli.Main(append(args, "-o", "json"), cli.Streams{In: strings.NewReader(manifests), Out: &out, Err: &errs})
	if err := json.Unmarshal([]byte(out.String()), &report); err != nil {
		t.Fatal(err, errs.String())
	}
	return report
}

type findings struct {
	Findings []struct{ ID, Object, Message string }
}

func TestTermsThatLeaveOutTheirOwnPodsNameAllTheOthers(t *testing.T) {
	var others []string
	for i := range 25 {
		if i != 3 {
			others = append(others, fmt.Sprintf("Deployment/w%02d", i))
		}
	}
	want := "those of " + strings.Join(others, ", ") + " and 5 more apart: that takes 2 nodes"
	report := reportOn[findings](t, crowded(), "check", "--nodes=1", "--set=reshape.antiAffinity.mode=preferred")
	for _, f := range report.Findings {
		if f.Object == "Deployment/w03" && strings.Contains(f.Message, want) {
			return
		}
	}
	t.Errorf("no finding has %q: %v", want, report)
}

func TestPDBsWithOneSelectorAreEachJudgedByTheirOwnLimit(t *testing.T) {
	const pdb = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {maxUnavailable: %d, selector: {matchLabels: {app: web}}}}"
	var got []string
	for _, f := range reportOn[findings](t, crowded(fmt.Sprintf(pdb, "a", 0), fmt.Sprintf(pdb, "b", 1), fmt.Sprintf(pdb, "c", 0)), "check", "--as-is").Findings {
		if name, ok := strings.CutPrefix(f.Object, "PodDisruptionBudget/"); ok {
			got = append(got, name+" "+f.ID)
		}
	}
	if want := []string{"a pdb-blocks-drain", "b pdb-overlap", "c pdb-blocks-drain", "c pdb-overlap"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestServicesWithOneSelectorAreExplainedInTheirOrder(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {clusterIP: %q, selector: {app: web}}}"
	type explanation struct {
		Workloads []struct{ After struct{ Services []string } }
	}
	report := reportOn[explanation](t, crowded(fmt.Sprintf(service, "a", ""), fmt.Sprintf(service, "b", "None"), fmt.Sprintf(service, "c", "")), "explain")
	if got, want := report.Workloads[29].After.Services, []string{"Cluster", "headless", "Cluster"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
