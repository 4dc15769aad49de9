package kube_test

import (
	"net/http"
	"testing"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/test/cluster"
)

// connectThrough returns a client whose requests go to serve, which may pass them on to the API server.
func connectThrough(t *testing.T, serve func(w http.ResponseWriter, r *http.Request, server http.Handler)) *kube.Client {
	client, err := kube.Connect(kube.Options{KubeconfigYAML: cluster.Proxy(t, serve)})
	if err != nil {
		t.Fatal(err)
	}
	return client
}
