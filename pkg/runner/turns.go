package runner

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// longestTurn ends the turn of an engine that waits without saying so, as for a backend or a login.
const longestTurn = 250 * time.Millisecond

// starting admits this process's engines.
//
// An engine first only computes: it loads itself and its providers. More of those at once than there are
// cores evict each other's caches, and all reach their clouds as late as the last.
var starting = make(turns, runtime.GOMAXPROCS(0))

// turns has an item for each engine that is starting up.
type turns chan struct{}

// take waits until an engine may start, or ctx has ended. end may be called more than once.
func (t turns) take(ctx context.Context) (end func()) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	end = sync.OnceFunc(func() { <-t })
	time.AfterFunc(longestTurn, end)
	return end
}
