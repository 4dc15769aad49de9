package kube

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
)

// oneConnection holds requests back until the first has its connection. Otherwise each would make a
// handshake of its own, of which HTTP/2 then keeps one.
type oneConnection struct {
	next      http.RoundTripper
	dialling  atomic.Bool
	connected chan struct{}
}

func newOneConnection(next http.RoundTripper) http.RoundTripper {
	return &oneConnection{next: next, connected: make(chan struct{})}
}

func (o *oneConnection) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if !o.dialling.Swap(true) {
		admit := sync.OnceFunc(func() { close(o.connected) })
		defer admit()
		return o.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			GotConn: func(httptrace.GotConnInfo) { admit() },
		})))
	}
	select {
	case <-o.connected:
		return o.next.RoundTrip(request)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
