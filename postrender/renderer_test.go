package postrender_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/postrender"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

func mustRender(t *testing.T, renderer postrender.Renderer, manifests string) string {
	t.Helper()
	result, err := renderer.Render([]byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Bytes())
}

func TestTypedSettingsWinOnlyWhereTheyAreSet(t *testing.T) {
	var typed valuesschema.Settings
	const text = `{"replicas":5,"pdb":{"minAvailable":"40%"},"strategy":{"rollingUpdate":{"maxSurge":2}}}`
	if err := json.Unmarshal([]byte(text), &typed); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(typed); string(again) != text {
		t.Errorf("they marshal to %s (%v)", again, err)
	}
	output := mustRender(t, postrender.Renderer{Settings: typed, Values: object{"reshape": object{"kind": "Deployment", "replicas": 3}}}, agent)
	for _, want := range []string{"\nkind: Deployment", "replicas: 5", `minAvailable: "40%"`, "maxSurge: 2"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
}

func TestFailureListsItsCauses(t *testing.T) {
	_, err := (&postrender.Renderer{Values: object{"reshape": object{"knid": "Job"}}}).Render([]byte(agent))
	if failure, ok := errors.AsType[postrender.Failure](err); !ok || failure[0].Field != "reshape.knid" || failure.IsRefusal() {
		t.Errorf("got %#v", err)
	}
}

func TestCallersFunctionsShowTheCluster(t *testing.T) {
	renderer := postrender.Renderer{
		LiveSelector: func(string, string) (map[string]string, error) {
			return map[string]string{"helm-reshape/kind": "DaemonSet"}, nil
		},
		OtherBudgets: func(string) ([]byte, error) {
			return []byte("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: all, namespace: shop}, spec: {selector: {}}}"), nil
		},
	}
	if output := mustRender(t, renderer, agent); !strings.Contains(output, "helm-reshape/kind: DaemonSet") {
		t.Errorf("the live selector is lost:\n%s", output)
	}
	renderer.Settings.Kind = "Deployment"
	if output := mustRender(t, renderer, agent); strings.Contains(output, "PodDisruptionBudget") {
		t.Errorf("the pods have a second PDB:\n%s", output)
	}
	renderer.OtherBudgets = func(string) ([]byte, error) { return nil, errors.ErrUnsupported }
	if _, err := renderer.Render([]byte(agent)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestSettingsThatAreNoMapAreAnError(t *testing.T) {
	renderer := postrender.Renderer{Values: map[string]any{"reshape": "DaemonSet"}}
	if _, err := renderer.Render(nil); postrender.ExitCode(err) != 2 {
		t.Errorf("got %v, want a bad setting", err)
	}
}
