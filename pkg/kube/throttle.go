package kube

import (
	"context"
	"net/http"
	"sync"
	"time"
)

const (
	// maxInFlight hides the round trips, and stays within the 100 streams of one connection.
	maxInFlight = 90
	// regainAfter is how many requests must get through before the server is tried with one more at a time.
	regainAfter = 25
)

// throttle bounds the requests under way, to fewer while the server answers 429. client-go sends each refused
// one again, but without this they would all come back together, and be refused until they gave up.
type throttle struct {
	next http.RoundTripper
	// busy has an item for each request under way, and for each place that is withheld.
	busy chan struct{}

	mu               sync.Mutex
	withheld, served int
}

type timeoutKey struct{}

// throttled marks a request as one that may be held back, which a watch or a lock's renewal may not.
// Its timeout is stopped meanwhile.
func throttled(ctx context.Context, timeout *time.Timer) context.Context {
	return context.WithValue(ctx, timeoutKey{}, timeout)
}

func newThrottle(next http.RoundTripper) http.RoundTripper {
	return &throttle{next: next, busy: make(chan struct{}, maxInFlight)}
}

func (t *throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	timeout, marked := ctx.Value(timeoutKey{}).(*time.Timer)
	if !marked {
		return t.next.RoundTrip(request)
	}
	timeout.Stop()
	select {
	case t.busy <- struct{}{}:
		timeout.Reset(requestTimeout)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	response, err := t.next.RoundTrip(request)
	t.leave(err == nil && response.StatusCode == http.StatusTooManyRequests)
	return response, err
}

// leave gives a request's place back, unless it was refused: what remains is what the server accepts.
func (t *throttle) leave(refused bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if refused && t.withheld < cap(t.busy)-1 {
		t.withheld, t.served = t.withheld+1, 0
		return
	}
	<-t.busy
	if t.served++; t.withheld > 0 && t.served >= regainAfter {
		t.withheld, t.served = t.withheld-1, 0
		<-t.busy
	}
}
