package cmd

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"

	"tfapp.dev/tfapp/pkg/kube"
)

// clusterFlags pick a cluster, and the namespaces of an app's objects and of its record.
type clusterFlags struct {
	kube.Options
	appNamespace string
}

func (f *clusterFlags) add(flags *pflag.FlagSet) {
	flags.StringVarP(&f.Namespace, "namespace", "n", "", "the app's `NAMESPACE`, and that of objects that name none")
	flags.StringVar(&f.appNamespace, "app-namespace", "", "the app's `NAMESPACE`, where -n is to be only that of its objects")
	flags.StringVar(&f.Kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`")
	flags.StringVar(&f.KubeconfigYAML, "kubeconfig-yaml", "", "the kubeconfig's `TEXT`, in place of any file")
	flags.StringVar(&f.Context, "context", "", "the `NAME` of a context in the kubeconfig (also --kubeconfig-context)")
	hidden(flags, func(flags *pflag.FlagSet) { flags.StringVar(&f.Context, "kubeconfig-context", "", "") })
}

// readEnvironment takes kapp's variables for the flags that were not given. Without them, a script
// written for kapp would reach another cluster.
func (f *clusterFlags) readEnvironment() {
	f.Namespace = cmp.Or(f.Namespace, os.Getenv("KAPP_NAMESPACE"))
	f.Kubeconfig = cmp.Or(f.Kubeconfig, os.Getenv("KAPP_KUBECONFIG"))
	f.KubeconfigYAML = cmp.Or(f.KubeconfigYAML, os.Getenv("KAPP_KUBECONFIG_YAML"))
	f.Context = cmp.Or(f.Context, os.Getenv("KAPP_KUBECONFIG_CONTEXT"))
}

// connect prepares a client for the app's namespace, and settles that of the objects.
func (c *cli) connect() (*kube.Client, error) {
	client, err := kube.Connect(c.cluster.Options)
	if err != nil {
		return nil, err
	}
	c.cluster.Namespace = client.Namespace
	client.Namespace = cmp.Or(c.cluster.appNamespace, client.Namespace)
	c.ui.Namespace = client.Namespace
	return client, nil
}
