package helmcli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestRESTConfigHonoursHelmsFlags(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	err := os.WriteFile(kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: production,
 clusters: [{name: production, cluster: {server: "https://production.test"}}, {name: staging, cluster: {server: "https://staging.test"}}],
 contexts: [{name: production, context: {cluster: production}}, {name: staging, context: {cluster: staging}}]}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"KUBECONFIG": kubeconfig, "HELM_KUBECONTEXT": "staging", "HELM_KUBEAPISERVER": "", "HELM_KUBETOKEN": "token",
		"HELM_KUBEASUSER": "deployer", "HELM_KUBEASGROUPS": "a,b", "HELM_KUBETLS_SERVER_NAME": "api.test",
		"HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "true", "HELM_QPS": "7.00", "HELM_BURST_LIMIT": "9",
	} {
		t.Setenv(name, value)
	}
	c, err := RESTConfig(Args{})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(c.Host, c.BearerToken, c.Impersonate.UserName, c.Impersonate.Groups, c.ServerName, c.Insecure, c.QPS, c.Burst)
	if want := "https://staging.test token deployer [a b] api.test true 7 9\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if c, _ = RESTConfig(Args{}.With("qps", "50").With("burst-limit", "60")); c.QPS != 50 || c.Burst != 60 {
		t.Errorf("--qps and --burst-limit gave %v and %v", c.QPS, c.Burst)
	}
}
