//go:build e2e

package e2e

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
)

// unwritableHome stands for the sidecar's read-only root.
const unwritableHome = "HOME=/proc/no-home"

const isolatedVariable = "RESHAPE_TEST_ISOLATED"

// isolated reports whether the test has a network of its own, with only loopback. If not, it runs the test
// again in one. Argo CD's controller cannot be kept from listening on every address.
func isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		harness.NewCommand(t, "ip").Must("link", "set", "lo", "up")
		return true
	}
	t.Parallel()
	again := exec.Command("unshare", "--map-root-user", "--net", os.Args[0], "-test.v", "-test.parallel=4", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), isolatedVariable+"=true")
	again.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := again.CombinedOutput()
	if t.Logf("%s", output); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in its own network namespace, the test did not pass: %v", err)
	}
	return false
}

// startServer starts a server, and waits until it listens.
func startServer(t *testing.T, server harness.Command, network, address string, args ...string) {
	t.Helper()
	process := server.Start(args...)
	t.Cleanup(func() {
		if output := process.Output(); t.Failed() {
			t.Logf("the server at %s said:\n%s", address, output[max(0, len(output)-2000):])
		}
	})
	harness.Await(t, "a server at "+address, func() error {
		if process.Exited() {
			t.Fatal("it has ended")
		}
		connection, err := net.Dial(network, address)
		if err == nil {
			connection.Close()
		}
		return err
	})
}

// sidecarImage builds the image on a base that has only Helm, and returns its files and its environment there.
func sidecarImage(t *testing.T) (root string, env []string) {
	t.Helper()
	const registry = "127.0.0.1:5000"
	const image, base, platform = registry + "/sidecar:test", registry + "/base:test", "linux/" + runtime.GOARCH
	crane := harness.NewCommand(t, harness.Tool(t, "argocd", "crane"))
	startServer(t, crane, "tcp", registry, "registry", "serve", "--address", registry)

	shell := crane.WithEnv(goEnvironment(t.TempDir())...).WithEnv("BASE=" + base)
	shell.Path = "/bin/sh"
	shell.Must("-ec", `mkdir -p usr/local/bin; install -m 755 "$0" usr/local/bin; tar -c usr | gzip -1 >base.tgz`, harness.Tool(t, "helm3", "helm"))
	crane.Must("append", "--new_layer", "base.tgz", "--new_tag", base)
	crane.Must("mutate", base, "--set-platform", platform, "--env", "PATH=/usr/local/bin")
	shell.Must("-ec", `umask 077; "$@"`, "sh", filepath.Join(harness.Root(), "argocd", "build-image"), image, platform)

	crane = crane.With("--platform", platform)
	var described struct {
		Config struct {
			User            string
			Entrypoint, Env []string
		}
	}
	if err := json.Unmarshal([]byte(crane.Must("config", image)), &described); err != nil {
		t.Fatal(err)
	}
	expectText(t, fmt.Sprint(described.Config), "{999 [/var/run/argocd/argocd-cmp-server] ")
	crane.Must("export", image, "image.tar")
	expectReadableByAll(t, filepath.Join(crane.Home, "image.tar"))
	root = t.TempDir()
	shell.Must("-ec", `tar -x --no-same-owner -f image.tar -C "$0"`, root)
	for _, entry := range described.Config.Env {
		env = append(env, strings.Replace(entry, "=/", "="+root+"/", 1))
	}
	return root, env
}

func expectReadableByAll(t *testing.T, archive string) {
	t.Helper()
	file, err := os.Open(archive)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for entries := tar.NewReader(file); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil || header.Mode&0o007 != header.Mode>>6&0o005 {
			t.Fatalf("user 999 cannot use %+v (%v)", header, err)
		}
	}
}

const argoCDDefinition = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

const argoCDSettings = `
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
    data: {cluster.inClusterEnabled: "false"}
  - apiVersion: v1
    kind: Secret
    metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
    stringData: {server.secretkey: test}
  - apiVersion: v1
    kind: Secret
    metadata: {name: cluster, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}}
    stringData: {name: test, server: %q, config: '{"bearerToken": %q, "tlsClientConfig": {"insecure": true}}'}
  - apiVersion: argoproj.io/v1alpha1
    kind: AppProject
    metadata: {name: default, namespace: argocd}
    spec: {sourceRepos: ["*"], sourceNamespaces: ["*"], destinations: [{server: "*", namespace: "*"}]}
`

// startArgoCD starts Argo CD for a cluster, with the image's files as its sidecar. Its ports are
// Argo CD's own, so the test must be isolated.
func startArgoCD(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	root, imageEnv := sidecarImage(t)
	kubectl := harness.NewCommand(t, harness.Tool(t, "kube", "kubectl")).WithEnv("KUBECONFIG=" + cluster.Kubeconfig)
	kubectl.WithStdin(fmt.Sprintf(argoCDDefinition, "Application", "applications")+fmt.Sprintf(argoCDDefinition, "AppProject", "appprojects")).Must("create", "-f", "-")
	harness.Await(t, "Argo CD's kinds", func() error {
		if result := kubectl.Run("get", "applications,appprojects"); result.ExitCode != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	kubectl.WithStdin(fmt.Sprintf(argoCDSettings, cluster.Config.Host, cluster.Config.BearerToken)).Must("create", "-f", "-")

	sockets := harness.SharedDir() // A socket's path must be short.
	component := func(name string) harness.Command {
		return harness.NewCommand(t, harness.Tool(t, "argocd", "argocd")).WithEnv("ARGOCD_BINARY_NAME="+name, "TMPDIR="+t.TempDir(),
			"ARGOCD_PLUGINSOCKFILEPATH="+sockets, "ARGOCD_ASK_PASS_SOCK="+filepath.Join(sockets, "ask-pass"), "ARGOCD_GPG_ENABLED=false").With("--loglevel", "warn")
	}
	const redis, repoServer = "127.0.0.1:6379", "127.0.0.1:8081"
	startServer(t, harness.NewCommand(t, harness.Tool(t, "argocd", "redis-server")), "tcp", redis, "--bind", "127.0.0.1", "--save", "")
	startServer(t, component("argocd-cmp-server").WithEnv(imageEnv...).WithEnv(unwritableHome), "unix", filepath.Join(sockets, "helm-reshape.sock"),
		"--config-dir-path", root+"/home/argocd/cmp-server/config")
	ownHelm := "PATH=" + root + "/usr/local/bin:" + os.Getenv("PATH")
	startServer(t, component("argocd-repo-server").WithEnv(ownHelm), "tcp", repoServer, "--address", "127.0.0.1", "--metrics-address", "127.0.0.1", "--redis", redis, "--disable-tls")
	startServer(t, component("argocd-application-controller"), "tcp", "127.0.0.1:8082", "--kubeconfig", cluster.Kubeconfig, "--namespace", "argocd",
		"--application-namespaces", "test-*", "--redis", redis, "--repo-server", repoServer, "--repo-server-plaintext", "--repo-server-timeout-seconds", "180", "--app-resync", "20", "--app-resync-jitter", "0")
}
