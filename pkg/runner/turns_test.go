package runner

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestEnginesStartInTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cores, began := make(turns, 1), time.Now()
		wantWaited := func(want time.Duration) {
			t.Helper()
			if got := time.Since(began); got != want {
				t.Errorf("the turn came after %s, want %s", got, want)
			}
		}
		cores.take(t.Context())()
		endSilent := cores.take(t.Context())
		wantWaited(0)
		cores.take(t.Context())
		wantWaited(longestTurn)
		endSilent() // it has no turn any more, so this frees nobody else's
		cores.take(t.Context())()
		wantWaited(2 * longestTurn)
	})
}
