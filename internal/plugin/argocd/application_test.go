//go:build !windows

package argocd

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/plugin/helmcli"
)

// unpack lays out a request's files as the plugin server does, beside another request's, and returns its top folder.
func unpack(t *testing.T) string {
	t.Helper()
	server, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	server = filepath.Join(server, "_cmp_server")
	for _, name := range []string{"own/chart/a.yaml", "own/chart/b.yaml", "own/chart/c.yaml", "own/shop.yaml", "own-other/secret.yaml"} {
		path := filepath.Join(server, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../own-other", filepath.Join(server, "own", "link")); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(server, "own")
}

func read(root, parameters string, env ...string) (*Application, error) {
	return ReadApplication(filepath.Join(root, "chart"), append([]string{"ARGOCD_APP_NAME=web", "ARGOCD_APP_NAMESPACE=shop", "ARGOCD_APP_PARAMETERS=" + parameters}, env...))
}

func TestValueFilesInOrder(t *testing.T) {
	root := unpack(t)
	for files, want := range map[string]string{
		`"b.yaml", "../shop.yaml", "b.yaml"`: "/chart/b.yaml /shop.yaml -",
		`"/$ARGOCD_APP_NAMESPACE.yaml"`:      "/shop.yaml -",
		`"*.yaml", "a.yaml"`:                 "/chart/b.yaml /chart/c.yaml /chart/a.yaml -",
		`"gone.yaml", "gone/*", "a.yaml"`:    "/chart/a.yaml -",
	} {
		app, err := read(root, `[{"name": "valueFiles", "array": [`+files+`]}, {"name": "ignoreMissingValueFiles", "string": "true"}]`)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, flag := range app.Args.Only("values").Flags {
			got = append(got, strings.TrimPrefix(flag.Value, root))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, want %s", files, got, want)
		}
	}
}

func TestLockedDependencyOutsideTheRepository(t *testing.T) {
	root := unpack(t)
	for name, content := range map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: other, version: 1.0.0, repository: 'file://..'}]}",
		"Chart.lock": "dependencies: [{name: other, version: 1.0.0, repository: 'file://../../own-other'}]",
	} {
		if err := os.WriteFile(filepath.Join(root, "chart", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	app, err := read(root, "")
	if err == nil {
		err = app.FetchDependencies(t.Context(), helmcli.Helm{Path: "true"}, io.Discard)
	}
	if err == nil || !strings.Contains(err.Error(), "outside the Application's repository") {
		t.Errorf("got %v", err)
	}
}

func TestBadParameters(t *testing.T) {
	root := unpack(t)
	const outside = "outside the Application's repository"
	const lenient = `{"name": "ignoreMissingValueFiles", "string": "true"}, `
	for parameters, want := range map[string]string{
		`{"name": "valuesObject", "string": ""}`:                              "is unknown",
		`{"name": "values", "string": ""}, {"name": "values", "string": ""}`:  "given twice",
		`{"name": "values", "map": {"a": "b"}}`:                               "only `string`",
		`{"name": "valueFiles", "string": "a.yaml"}`:                          "only `array`",
		`{"name": "parameters", "array": ["a=b"]}`:                            "only `map`",
		`{"name": "skipCrds", "string": "yes"}`:                               `"true" or "false"`,
		`{"name": "valueFiles", "array": ["gone.yaml"]}`:                      "gone.yaml: file does not exist",
		`{"name": "valueFiles", "array": ["gone/*"]}`:                         "gone/*: file does not exist",
		`{"name": "valueFiles", "array": ["-"]}`:                              "-: file does not exist",
		lenient + `{"name": "valueFiles", "array": ["**/a.yaml"]}`:            "cannot have **",
		lenient + `{"name": "valueFiles", "array": ["$values/a.yaml"]}`:       "another source",
		lenient + `{"name": "valueFiles", "array": ["http://127.0.0.1/a"]}`:   outside,
		lenient + `{"name": "valueFiles", "array": ["../../own-other/*"]}`:    outside,
		lenient + `{"name": "valueFiles", "array": ["/../own-other/a"]}`:      outside,
		lenient + `{"name": "valueFiles", "array": ["/link/secret.yaml"]}`:    outside,
		lenient + `{"name": "valueFiles", "array": ["/*/secret.yaml"]}`:       outside,
		`{"name": "fileParameters", "map": {"a": "/link/secret.yaml"}}`:       outside,
		`{"name": "fileParameters", "map": {"a=../link/secret,b": "a.yaml"}}`: "a key cannot hold",
		`{"name": "fileParameters", "map": {"a\\": "a.yaml"}}`:                "a key cannot hold",
	} {
		if _, err := read(root, "["+parameters+"]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", parameters, err, want)
		}
	}
	if _, err := read(root, "", "ARGOCD_ENV_VALUES=a: b"); err == nil || !strings.Contains(err.Error(), "plugin.env has VALUES") {
		t.Errorf("plugin.env gives %v", err)
	}
	if _, err := ReadApplication(root, nil); err == nil || !strings.Contains(err.Error(), "ARGOCD_APP_NAME") {
		t.Errorf("without Argo CD it gives %v", err)
	}
}
