package helmcli

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // Helm accepts kubeconfigs that name these providers.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// RESTConfig returns the connection that the calling Helm uses. Helm takes its
// --kube-* flags out of a plugin's arguments and exports them instead, but leaves the rate limits.
func RESTConfig(args Args) (*rest.Config, error) {
	overrides := &clientcmd.ConfigOverrides{
		ClusterDefaults: clientcmd.ClusterDefaults,
		CurrentContext:  os.Getenv("HELM_KUBECONTEXT"),
	}
	overrides.ClusterInfo.Server = os.Getenv("HELM_KUBEAPISERVER")
	overrides.ClusterInfo.CertificateAuthority = os.Getenv("HELM_KUBECAFILE")
	overrides.ClusterInfo.TLSServerName = os.Getenv("HELM_KUBETLS_SERVER_NAME")
	overrides.ClusterInfo.InsecureSkipTLSVerify, _ = strconv.ParseBool(os.Getenv("HELM_KUBEINSECURE_SKIP_TLS_VERIFY"))
	overrides.AuthInfo.Token = os.Getenv("HELM_KUBETOKEN")
	overrides.AuthInfo.Impersonate = os.Getenv("HELM_KUBEASUSER")
	if groups := strings.Trim(os.Getenv("HELM_KUBEASGROUPS"), ", "); groups != "" {
		overrides.AuthInfo.ImpersonateGroups = strings.Split(groups, ",")
	}

	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides).ClientConfig()
	if err != nil {
		return nil, err
	}
	// Unset or unreadable, these stay 0, which means client-go's default.
	qps, _ := strconv.ParseFloat(cmp.Or(args.Value("qps"), os.Getenv("HELM_QPS")), 32)
	config.QPS = float32(qps)
	config.Burst, _ = strconv.Atoi(cmp.Or(args.Value("burst-limit"), os.Getenv("HELM_BURST_LIMIT")))
	config.WarningHandler = rest.NoWarnings{} // Helm prints them already.
	return config, nil
}
