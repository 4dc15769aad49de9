package terraform

import "testing"

func TestAFinishedPodLingersOnlyWhileOthersWork(t *testing.T) {
	for event, test := range map[string]struct {
		happen func(*Runners)
		swept  bool
	}{
		"it ends":                    {func(r *Runners) { r.release(nil) }, false},
		"both end":                   {func(r *Runners) { r.release(nil); r.release(nil) }, true},
		"another starts":             {func(r *Runners) { _ = r.acquire(t.Context()) }, true},
		"another's pod has no room":  {func(r *Runners) { r.evict() }, true},
		"an object is to be written": {(*Runners).Sweep, true},
		"the command ends":           {(*Runners).Close, true},
	} {
		r := NewRunners(t.Context(), nil, "app", Options{}, Observer{})
		if err := r.acquire(t.Context()); err != nil || r.nextSweep() != nil {
			t.Fatalf("a runner that is alone would linger: %v", err)
		}
		if err := r.acquire(t.Context()); err != nil {
			t.Fatal(err)
		}
		sweep, swept := r.nextSweep(), false
		test.happen(r)
		select {
		case <-sweep:
			swept = true
		default:
		}
		if swept != test.swept {
			t.Errorf("when %s: swept is %t", event, swept)
		}
	}
}
