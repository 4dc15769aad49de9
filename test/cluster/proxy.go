package cluster

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Proxy returns the text of a kubeconfig whose requests go to serve, which may pass them on to the API server.
func Proxy(t *testing.T, serve func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("TFAPP_TEST_KUBECONFIG"))
	if err != nil {
		t.Fatal(err)
	}
	config.NextProtos = []string{"http/1.1"} // for upgrades
	behind, _ := url.Parse(config.Host)
	server := httputil.NewSingleHostReverseProxy(behind)
	if server.Transport, err = rest.TransportFor(config); err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, server) }))
	t.Cleanup(proxy.Close)
	return `
current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "` + proxy.URL + `"}}]`
}
