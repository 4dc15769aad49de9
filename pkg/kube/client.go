// Package kube talks to the cluster: discovery, reads, server-side apply, watches, pods and leases.
//
// It sits directly on client-go's REST client. The typed clientset would add the types of every API
// group to a binary that is streamed into each runner pod.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/flowcontrol"
)

const (
	// FieldManager owns the fields that tfapp applies.
	FieldManager = "tfapp"

	requestTimeout = time.Minute
)

// Options picks a cluster as kubectl's flags do. In a pod, the zero value picks the pod's own.
type Options struct {
	Kubeconfig, Context, Namespace string
	// KubeconfigYAML is the text of a kubeconfig. If it is set, no file is read.
	KubeconfigYAML string
}

func (o Options) loader() (clientcmd.ClientConfig, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.Context}
	overrides.Context.Namespace = o.Namespace
	if o.KubeconfigYAML == "" {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = o.Kubeconfig
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), nil
	}
	config, err := clientcmd.Load([]byte(o.KubeconfigYAML))
	if err != nil {
		return nil, errors.New("the kubeconfig given as YAML does not parse") // the parser may quote a credential
	}
	return clientcmd.NewNonInteractiveClientConfig(*config, o.Context, overrides, nil), nil
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	// Namespace is the one asked for, or the context's.
	Namespace string

	config    *rest.Config
	rest      *rest.RESTClient
	skew      atomic.Int64 // the server's clock less ours
	discovery discovery
	access    Memo[Permission, bool]
}

// Connect prepares a Client. It sends no request.
func Connect(options Options) (*Client, error) {
	loader, err := options.loader()
	if err != nil {
		return nil, err
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	c := &Client{config: config}
	if c.Namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}

	statusOnly := runtime.NewScheme()
	metav1.AddToGroupVersion(statusOnly, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(statusOnly).WithoutConversion()
	config.UserAgent = FieldManager
	config.RateLimiter = flowcontrol.NewFakeAlwaysRateLimiter()
	config.WarningHandlerWithContext = warningRouter{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, &c.skew} })
	config.Wrap(newOneConnection)
	config.Wrap(newThrottle)
	c.rest, err = rest.UnversionedRESTClientFor(config)
	return c, err
}

// Host is the API server's address.
func (c *Client) Host() string { return c.config.Host }

// Now is the time on the API server's clock, to within a second or two.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// do sends a request. Unless that is urgent, it waits its turn.
func (c *Client) do(ctx context.Context, request *rest.Request, urgent bool) ([]byte, error) {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(requestTimeout, func() { cancel(fmt.Errorf("the API server did not answer within %s", requestTimeout)) })
	defer timeout.Stop()
	if !urgent {
		limited = throttled(limited, timeout)
	}
	result := request.Do(limited)
	if err := result.Error(); err != nil {
		return nil, cmp.Or(context.Cause(limited), err)
	}
	return result.Raw()
}

type clockReader struct {
	next http.RoundTripper
	skew *atomic.Int64
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			r.skew.Store(int64(time.Until(date)))
		}
	}
	return response, err
}
