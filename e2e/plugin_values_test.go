//go:build e2e

package e2e

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// valuesOfHelm returns the values that Helm rendered webTemplate with.
func valuesOfHelm(t *testing.T, output string, into any) {
	t.Helper()
	match := regexp.MustCompile(`binaryData:\s+values: (\S+)`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("no values in:\n%s", output)
	}
	data, err := base64.StdEncoding.DecodeString(match[1])
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// expectSettingsOfHelm checks that the filter acted on the settings that Helm's templates saw.
func expectSettingsOfHelm(t *testing.T, output string) {
	t.Helper()
	type settings struct {
		Replicas int
		PDB      struct{ MaxUnavailable int }
	}
	var values struct {
		Reshape settings
		Global  struct{ Reshape settings }
	}
	valuesOfHelm(t, output, &values)
	own, global := values.Reshape, values.Global.Reshape
	replicas, unavailable := cmp.Or(own.Replicas, global.Replicas, 1), cmp.Or(own.PDB.MaxUnavailable, global.PDB.MaxUnavailable)
	budget := fmt.Sprintf("\n  maxUnavailable: %d\n", cmp.Or(unavailable, 1))
	if replicas == 1 && unavailable == 0 {
		budget = "!kind: PodDisruptionBudget"
	}
	expectText(t, output, fmt.Sprintf("\n  replicas: %d\n", replicas), budget)
}

const (
	chartDefaults = "reshape: {replicas: 20, pdb: {maxUnavailable: 2}}\n"
	closedSchema  = `{"$ref": "#/$defs/values", "$defs": {"values": {"additionalProperties": false, "properties": {"global": {}, "other": {}}}}}`
)

// vaultGetter is a getter plugin that serves vault://PATH from the working directory.
var vaultGetter = map[string]string{
	"plugin.yaml": `{name: vault, version: 1.0.0, downloaders: [{protocols: [vault], command: get}]}`,
	"get":         "#!/bin/sh\ncat \"${4#vault://}\"",
}

func TestPluginKeepsGetterPluginsForDependencies(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withOtherPlugin(t, withPlugin(t, harness.NewHelm(t, version)), vaultGetter)
		helm.Must("package", webChart(t), "--destination", "charts")
		helm.Must("repo", "index", "charts")
		harness.WriteFiles(t, helm.Home, map[string]string{
			"shop/Chart.yaml": `{apiVersion: v2, name: shop, version: 0.1.0, dependencies: [{name: app, version: 0.1.0, repository: "vault://charts"}]}`,
		})
		expectText(t, helm.Must("reshape", "template", "web", "./shop", "--dependency-update", "--set", "reshape.kind=DaemonSet"), "\nkind: DaemonSet")
	})
}

func TestPluginUsesHelmsValues(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		helm = withOtherPlugin(t, helm, vaultGetter)
		harness.WriteFiles(t, helm.Home, map[string]string{
			"a.yaml":       "reshape: {replicas: 21, pdb: {maxUnavailable: 3}}",
			"b.yaml":       "\ufeffreshape:\r\n  replicas: 22\r\n",
			"two.yaml":     "reshape: {replicas: 23}\n---\nreshape: {replicas: 24}",
			"a file, too":  "reshape: {replicas: 25}",
			"empty.yaml":   "",
			"message.text": "hello",
		})
		server := httptest.NewServer(http.FileServer(http.Dir(helm.Home)))
		defer server.Close()
		shell := shellWith(helm).WithEnv("URL=" + server.URL)
		shell.Path = "/bin/bash"

		open, closed := webChart(t, "values.yaml", chartDefaults), webChart(t, "values.schema.json", closedSchema)
		for _, flags := range []string{
			``,
			`-f a.yaml,b.yaml -f empty.yaml`,
			`--set other=1,reshape.replicas=26 -fa.yaml`,
			`--set reshape.replicas=27 --set-json 'other=[1,2],reshape={"replicas":28,"pdb":{"maxUnavailable":4}}'`,
			`-f a.yaml --set reshape.pdb=null`,
			`-f two.yaml`,
			`-f '"a file, too"'`,
			`-f - < a.yaml`,
			`-f /dev/stdin < b.yaml`,
			`-f <(cat a.yaml) -f <(cat b.yaml)`,
			`-f /dev/fd/3 -f - --set-file other=/dev/fd/4 3< a.yaml < b.yaml 4< message.text`,
			`-f "$URL/a.yaml" -f "$URL/empty.yaml"`,
			`-f vault://a.yaml --set-file other=vault://message.text`,
		} {
			for name, chart := range map[string]string{"open": open, "closed": closed} {
				t.Log(name, flags)
				expectSettingsOfHelm(t, shell.Must("-c", `helm reshape template web "$0" `+flags, chart))
			}
			var want, got any
			valuesOfHelm(t, shell.Must("-c", `helm template web "$0" `+flags, open), &want)
			valuesOfHelm(t, shell.Must("-c", `helm reshape template web "$0" `+flags, open), &got)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: the chart got %v, and %v from plain Helm", flags, got, want)
			}
		}
	})
}

func TestPluginMovesOnlyTheSettingsUnderGlobal(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.NewHelm(t, version))
		helm.Command = helm.WithStdin(`
reshape: {replicas: 5}
global: {domain: example.test}
other: {"on": "yes", flag: on, mode: 0644, big: 12345678, text: "a\x85b\x7f<\u2028😀\n", "1": [null, 1.5, "1e3"]}
`).With("-f", "-", "--set", `other.list={a,reshape.b},reshape.pdb.maxUnavailable=2,other.word=a\,reshape.c=d`)
		var want, got map[string]map[string]any
		valuesOfHelm(t, helm.Must("template", "web", webChart(t)), &want)
		want["global"]["reshape"] = want["reshape"]
		delete(want, "reshape")
		valuesOfHelm(t, helm.Must("reshape", "template", "web", webChart(t, "values.schema.json", closedSchema)), &got)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}

		sealed := webChart(t, "values.schema.json", `{"additionalProperties": false}`)
		helm.MustFail("pass --skip-schema-validation", "reshape", "template", "web", sealed)
		expectText(t, helm.Must("reshape", "template", "web", sealed, "--skip-schema-validation"), "replicas: 5")
	})
}

func TestPluginUpgradeUsesHelmsValues(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		// No nodes: only what Helm renders matters here.
		helm := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version))
		helm.Must("reshape", "upgrade", "--install", "open", webChart(t, "values.yaml", chartDefaults), "--set", "reshape.replicas=3")
		closed := webChart(t, "values.schema.json", closedSchema)
		helm.Must("reshape", "install", "closed", closed, "--set", "reshape.replicas=3")
		expectText(t, helm.Must("get", "values", "closed", "-o", "json"), `{"global":{"reshape":{"replicas":3}}}`)

		newer := webChart(t, "values.yaml", "reshape: {replicas: 30, pdb: {maxUnavailable: 5}}")
		for release, chart := range map[string]string{"open": newer, "closed": closed} {
			for _, flags := range []string{
				"",
				"--set other=1",
				"--reset-values",
				"--reuse-values --set other=1",
				"--reuse-values --set reshape.pdb.maxUnavailable=6",
				"--reuse-values --reset-values",
				"--reuse-values=false --set other=1",
				"--reset-then-reuse-values --set other=1",
				"--reset-then-reuse-values --set reshape.replicas=null",
			} {
				t.Log(release, flags)
				expectSettingsOfHelm(t, helm.With(strings.Fields(flags)...).Must("reshape", "upgrade", release, chart, "--dry-run=server"))
			}
			helm.MustFail("use --reset-then-reuse-values", "reshape", "upgrade", release, chart, "--reuse-values", "--set", "reshape.replicas=null")
		}
	})
}

func TestPluginReadsImportedSettings(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version))
		policy := harness.WriteFiles(t, t.TempDir(), map[string]string{
			"Chart.yaml":              "{apiVersion: v2, name: policy, version: 1.0.0, dependencies: [{name: base, version: 1.0.0, import-values: [{child: sizes, parent: large}]}]}",
			"values.yaml":             "exports: {small: {reshape: {replicas: 4, pdb: {maxUnavailable: 2}}}}",
			"charts/base/Chart.yaml":  "{apiVersion: v2, name: base, version: 1.0.0}",
			"charts/base/values.yaml": "sizes: {replicas: 9, pdb: {maxUnavailable: 3}}",
		})
		chart := webChart(t, "values.yaml", "tags: {large: false}", "Chart.yaml", fmt.Sprintf(`{apiVersion: v2, name: app, version: 0.1.0, dependencies: [
  {name: policy, version: 1.0.0, repository: "file://%s", condition: policy.enabled, import-values: [small]},
  {name: policy, version: 1.0.0, repository: "file://%[1]s", alias: big, tags: [large], import-values: [{child: large, parent: global.reshape}]}]}`, policy))
		for _, step := range []struct{ flags, replicas string }{
			{"template --dependency-update", "4"},
			{"template --set reshape.replicas=5", "5"},
			{"template --set policy.enabled=false,tags.large=true", "9"},
			{"install --set policy.enabled=false,reshape.pdb.maxUnavailable=1", "1"},
			{"upgrade --dry-run=server --reuse-values --set policy.enabled=true", "4"},
			{"upgrade --dry-run=server --reset-values", "4"},
		} {
			t.Log(step.flags)
			output := helm.Must(slices.Concat([]string{"reshape"}, strings.Fields(step.flags), []string{"web", chart})...)
			if strings.HasPrefix(step.flags, "install") {
				output = helm.Must("get", "manifest", "web")
			}
			expectText(t, output, "\n  replicas: "+step.replicas+"\n")
			expectSettingsOfHelm(t, output)
		}
	})
}

func TestPluginInstallsAfreshAfterAnUninstall(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, chart := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version)), webChart(t)
		helm.Must("reshape", "install", "web", chart, "--set", "reshape.kind=DaemonSet")
		// Under Helm 3, the first revision then stays "deployed" for good.
		helm.MustFail("UPGRADE FAILED", "reshape", "upgrade", "web", chart, "--reuse-values", "--set", "reshape.podTemplate.spec.hostname=Bad_Name")
		helm.Must("uninstall", "web", "--keep-history")
		helm.Must("reshape", "upgrade", "--install", "web", chart)
		expectText(t, helm.Must("get", "manifest", "web"), "\nkind: Deployment", "!\nkind: DaemonSet")
	})
}

func TestPluginKeepsANullThatDeletesAField(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, chart := withPlugin(t, harness.SharedCluster(t).Namespace(t, 0).Helm(version)), webChart(t)
		const unpin = "--set=reshape.podTemplate.spec.nodeSelector=null --set=reshape.replicas=0"
		for _, flags := range []string{"--install " + unpin, "--reuse-values", "--reuse-values", "--reset-then-reuse-values " + unpin} {
			helm.With(strings.Fields(flags)...).Must("reshape", "upgrade", "web", chart)
			expectText(t, helm.Must("get", "manifest", "web"), "!nodeSelector")
		}
	})
}

// chartServer is a chart repository and an OCI registry that hold one chart, app 0.1.0.
type chartServer struct {
	*httptest.Server
	downloads atomic.Int32
}

func serveChart(t testing.TB, helm harness.Helm, chart string) *chartServer {
	t.Helper()
	dir := t.TempDir()
	helm.Must("package", chart, "--destination", dir)
	helm.Must("repo", "index", dir)
	archive, err := os.ReadFile(filepath.Join(dir, "app-0.1.0.tgz"))
	if err != nil {
		t.Fatal(err)
	}

	server, routes := &chartServer{}, http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(dir)))
	serve := func(mediaType, content string, paths ...string) (descriptor string) {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
		for _, path := range append(paths, "/v2/app/blobs/"+digest, "/v2/app/manifests/"+digest) {
			routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
				if content == string(archive) && r.Method == http.MethodGet {
					server.downloads.Add(1)
				}
				w.Header().Set("Content-Type", mediaType)
				w.Header().Set("Content-Length", fmt.Sprint(len(content)))
				w.Header().Set("Docker-Content-Digest", digest)
				fmt.Fprint(w, content)
			})
		}
		return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, digest, len(content))
	}
	config := serve("application/vnd.cncf.helm.config.v1+json", `{"apiVersion": "v2", "name": "app", "version": "0.1.0"}`)
	layer := serve("application/vnd.cncf.helm.chart.content.v1.tar+gzip", string(archive), "/app-0.1.0.tgz")
	serve("application/vnd.oci.image.manifest.v1+json", fmt.Sprintf(`{"schemaVersion": 2, "config": %s, "layers": [%s]}`, config, layer), "/v2/app/manifests/0.1.0")
	serve("application/json", `{"name": "app", "tags": ["0.1.0"]}`, "/v2/app/tags/list")
	server.Server = httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server
}

func TestPluginReadsRemoteCharts(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, temporary := withPlugin(t, harness.NewHelm(t, version)), t.TempDir()
		helm.Command = helm.WithEnv("TMPDIR=" + temporary)
		server := serveChart(t, helm, webChart(t, "values.yaml", "global: {reshape: {replicas: 7}}", "values.schema.json", closedSchema))
		helm.Must("repo", "add", "shop", server.URL)
		registry := strings.Replace(server.URL, "http", "oci", 1)
		for _, where := range [][]string{
			{"shop/app"},
			{"app", "--repo", server.URL, "--version", "0.1.0"},
			{server.URL + "/app-0.1.0.tgz"},
			{registry + "/app", "--plain-http"},
			{registry + "/app:0.1.0", "--plain-http"},
		} {
			server.downloads.Store(0)
			fresh := helm.WithEnv("HELM_CONTENT_CACHE=" + t.TempDir())
			output := fresh.With(where...).Must("reshape", "template", "--set", "reshape.pdb.maxUnavailable=4", "web")
			expectText(t, output, "replicas: 7", "maxUnavailable: 4", "!Pulled")
			if downloads := server.downloads.Load(); downloads != 1 {
				t.Errorf("%s was downloaded %d times", where, downloads)
			}
		}
		helm.MustFail("9.9.9", "reshape", "template", "web", "shop/app", "--version", "9.9.9")
		helm.MustFail("prov", "reshape", "template", "web", "shop/app", "--verify")
		expectEmptyFolder(t, temporary)
	})
}
