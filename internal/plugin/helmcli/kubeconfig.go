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

// defaultBurstLimit is Helm's.
const defaultBurstLimit = "100"

func kubeconfig() clientcmd.ClientConfig {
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
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
}

// RESTConfig returns the connection that Helm uses, once Export has run.
func RESTConfig() (*rest.Config, error) {
	config, err := kubeconfig().ClientConfig()
	if err != nil {
		return nil, err
	}
	// Unset or unreadable, it stays 0, which means client-go's default.
	qps, _ := strconv.ParseFloat(os.Getenv("HELM_QPS"), 32)
	config.QPS = float32(qps)
	config.Burst, _ = strconv.Atoi(cmp.Or(os.Getenv("HELM_BURST_LIMIT"), defaultBurstLimit))
	config.WarningHandler = rest.NoWarnings{} // Helm prints them already.
	return config, nil
}
