package helmcli

import (
	"slices"
	"strings"
)

var shorthands = map[byte]string{
	'a': "api-versions",
	'f': "values",
	'g': "generate-name",
	'h': "help",
	'i': "install",
	'l': "labels",
	'n': "namespace",
	'o': "output",
	's': "show-only",
	'v': "v",
}

// valueFlags are the flags of Helm 3 and Helm 4 that take the next word as
// their value. --wait and --dry-run take one only after "=".
var valueFlags = []string{
	"api-versions", "burst-limit", "ca-file", "cert-file", "color", "colour", "content-cache",
	"description", "filter", "history-max", "key-file", "keyring", "kube-apiserver",
	"kube-as-group", "kube-as-user", "kube-ca-file", "kube-context", "kube-tls-server-name",
	"kube-token", "kube-version", "kubeconfig", "labels", "name-template", "namespace", "output",
	"output-dir", "password", "post-renderer", "post-renderer-args", "qps", "registry-config",
	"repo", "repository-cache", "repository-config", "set", "set-file", "set-json", "set-literal",
	"set-string", "show-only", "timeout", "username", "values", "version",
	// klog's, which Helm accepts and leaves out of its help.
	"alsologtostderrthreshold", "log-backtrace-at", "log-dir", "log-file", "log-file-max-size",
	"stderrthreshold", "v", "vmodule",
}

var globalSwitches = []string{
	"--debug", "--kube-insecure-skip-tls-verify",
	"--add-dir-header", "--alsologtostderr", "--logtostderr", "--one-output", "--skip-headers", "--skip-log-headers", // klog's
}

func takesValue(command, name string) bool {
	if name == "server-side" { // A switch on install; true, false or auto afterwards.
		return command == "upgrade" || command == "rollback"
	}
	return slices.Contains(valueFlags, name)
}

// EscapeValue keeps a text whole as the value of --set-file or one of its relatives.
func EscapeValue(text string) string { return strings.NewReplacer(`\`, `\\`, ",", `\,`).Replace(text) }
