package helmcli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRESTConfigHonoursHelmsFlags(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "config")
	err := os.WriteFile(kubeconfig, []byte(`{apiVersion: v1, kind: Config, current-context: production,
 clusters: [{name: production, cluster: {server: "https://production.test"}}, {name: staging, cluster: {server: "https://staging.test"}}],
 contexts: [{name: production, context: {cluster: production}}, {name: staging, context: {cluster: staging, namespace: shop}}]}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range globalVariables {
		t.Setenv(variable, "")
	}
	t.Setenv("HELM_KUBECONTEXT", "production")
	t.Setenv("HELM_QPS", "7.00")
	args, _ := ParseArgs("upgrade", append(strings.Fields(`--kube-context staging --kube-token token --kube-as-user deployer --kube-as-group a
		--kube-as-group b --kube-tls-server-name api.test --kube-insecure-skip-tls-verify --burst-limit 9 --wait --kubeconfig`), kubeconfig))
	rest, namespace, err := Helm{}.Export(args)
	if err != nil || namespace != "shop" || len(rest.Flags) != 1 {
		t.Fatalf("namespace %q, flags %v, error %v", namespace, rest.Flags, err)
	}
	c, err := RESTConfig()
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(c.Host, c.BearerToken, c.Impersonate.UserName, c.Impersonate.Groups, c.ServerName, c.Insecure, c.QPS, c.Burst)
	if want := "https://staging.test token deployer [a b] api.test true 7 9\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if _, _, err := (Helm{}).Export(args.With("kubeconfig", kubeconfig+".missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing kubeconfig gave %v", err)
	}
}
