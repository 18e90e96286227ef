package helmcli

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/helmpath"
)

// globalVariables maps Helm's global flags to the variables that say the same.
var globalVariables = map[string]string{
	"burst-limit": "HELM_BURST_LIMIT", "debug": "HELM_DEBUG", "kube-apiserver": "HELM_KUBEAPISERVER",
	"kube-as-group": "HELM_KUBEASGROUPS", "kube-as-user": "HELM_KUBEASUSER", "kube-ca-file": "HELM_KUBECAFILE",
	"kube-context": "HELM_KUBECONTEXT", "kube-insecure-skip-tls-verify": "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
	"kube-tls-server-name": "HELM_KUBETLS_SERVER_NAME", "kube-token": "HELM_KUBETOKEN", "kubeconfig": "KUBECONFIG",
	"namespace": "HELM_NAMESPACE", "qps": "HELM_QPS", "registry-config": "HELM_REGISTRY_CONFIG",
	"repository-cache": "HELM_REPOSITORY_CACHE", "repository-config": "HELM_REPOSITORY_CONFIG",
}

// Export moves the global flags into the environment, where every run of Helm and the plugin's own
// client find them. Helm does that for a plugin, but not for all of them, and not for the stand-in.
func (h Helm) Export(args Args) (rest Args, namespace string, err error) {
	// Unlike the flag, the variable passes over a missing file, and a pod would then use its own cluster.
	if path := args.Value("kubeconfig"); path != "" && h.UsesCluster(args) {
		if _, err := os.Stat(path); err != nil {
			return args, "", err
		}
	}
	rest = args
	for name, variable := range globalVariables {
		flag, given := args.Lookup(name)
		switch {
		case !given || name == "kubeconfig" && flag.Value == "" || !flag.wellFormed(): // Helm reports that.
			continue
		case flag.Bare:
			flag.Value = "true"
		case name == "kube-as-group":
			var groups []string
			for _, group := range args.Only(name).Flags {
				groups = append(groups, group.Value)
			}
			flag.Value = strings.Join(groups, ",")
		}
		rest, err = rest.Without(name), errors.Join(err, os.Setenv(variable, flag.Value))
	}
	if namespace = os.Getenv("HELM_NAMESPACE"); namespace == "" {
		namespace, _, _ = kubeconfig().Namespace() // Helm too goes on without a kubeconfig.
	}
	return rest, cmp.Or(namespace, "default"), err
}

func (f Flag) wellFormed() bool {
	var err error
	switch {
	case f.Name == "qps" || f.Name == "burst-limit":
		_, err = strconv.ParseFloat(f.Value, 32)
	case !f.Bare && !takesValue("", f.Name):
		_, err = strconv.ParseBool(f.Value)
	}
	return err == nil
}

func pluginFolders() string { return cmp.Or(os.Getenv("HELM_PLUGINS"), helmpath.DataPath("plugins")) }

// RepositoryCache is the folder in which Helm keeps its repositories' indexes.
func RepositoryCache() string {
	return cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
}
