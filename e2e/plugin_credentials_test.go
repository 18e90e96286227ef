//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// credentials are what a server was shown.
type credentials struct{ password, certificate bool }

func serveTLS(t *testing.T, dir string, seen func(*http.Request, credentials)) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		seen(r, credentials{password == "secret", len(r.TLS.PeerCertificates) > 0})
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

// writeKeyPair saves the server's own key pair, which also serves as the client's and as the CA.
func writeKeyPair(t *testing.T, server *httptest.Server, dir string) {
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	harness.WriteFiles(t, dir, map[string]string{
		"tls.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	})
}

// The repository's index puts the archive on a second server.
func TestPluginShowsCredentialsOnlyWhereHelmDoes(t *testing.T) {
	harness.EachHelm(t, func(t *testing.T, version harness.HelmVersion) {
		helm, dir, temporary := withPlugin(t, harness.NewHelm(t, version)), t.TempDir(), t.TempDir()
		downloads := make(chan credentials, 10)
		mirror := serveTLS(t, dir, func(_ *http.Request, shown credentials) { downloads <- shown })
		repository := serveTLS(t, dir, func(r *http.Request, shown credentials) {
			if !shown.password || !shown.certificate {
				t.Errorf("%s was requested with %+v", r.URL, shown)
			}
		})
		writeKeyPair(t, repository, helm.Home)
		helm.Must("package", webChart(t, "values.yaml", "reshape: {replicas: 7}"), "--destination", dir)
		helm.Must("repo", "index", dir, "--url", mirror.URL)
		// Helm looks for the archive's URL in the cached index of each repository that it knows.
		helm.Must("repo", "add", "unrelated", serveChart(t, helm, webChart(t)).URL)

		for _, pass := range []bool{false, true} {
			download := func(command ...string) (string, credentials) {
				output := helm.WithEnv("HELM_CONTENT_CACHE="+t.TempDir(), "TMPDIR="+temporary).
					With("web", "app", "--repo", repository.URL, "--username=me", "--password=secret", fmt.Sprint("--pass-credentials=", pass),
						"--ca-file=tls.crt", "--cert-file=tls.crt", "--key-file=tls.key").Must(command...)
				if len(downloads) != 1 {
					t.Fatalf("%s downloaded the chart %d times", command, len(downloads))
				}
				return output, <-downloads
			}
			_, want := download("template")
			output, got := download("reshape", "template")
			expectText(t, output, "replicas: 7")
			if got != want || got.password != pass {
				t.Errorf("with --pass-credentials=%t the second server saw %+v, and %+v from plain Helm", pass, got, want)
			}
		}
		expectEmptyFolder(t, temporary)
	})
}
