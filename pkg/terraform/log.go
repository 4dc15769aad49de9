package terraform

import (
	"context"
	"sync/atomic"
	"time"

	"tfapp.dev/tfapp/pkg/kube"
)

// logTimeout is how long a log may stay closed or silent while a result waits for the lines that came before it.
// They may be all that tells why a hook failed, and they are the output of `tfapp run`.
const logTimeout = 20 * time.Second

// podLog counts the lines of a log as they are shown.
type podLog struct {
	// greeting delivers the stub's line, which is neither shown nor counted.
	greeting chan string
	shown    atomic.Int64
	showing  atomic.Bool
	grown    chan struct{}
	ended    chan struct{}
	// abandoned is set once lines have failed to come, as after a rotation, so that no later result waits for them.
	abandoned bool
}

func (m *monitor) streamLog(ctx context.Context) *podLog {
	log := &podLog{greeting: make(chan string, 1), grown: make(chan struct{}, 1), ended: make(chan struct{})}
	container := m.container()
	go func() {
		defer close(log.ended)
		greeted := false
		err := m.runners.client.Logs(ctx, container, kube.LogOptions{Follow: true}, func(line string) {
			if !greeted && isGreeting(line) { // the image's shell may have had its say first
				greeted = true
				log.shown.Store(0)
				kube.Offer(log.greeting, line)
				return
			}
			log.show(func() { m.runners.observer.Log(m.store, line) })
		})
		if err != nil && ctx.Err() == nil {
			m.runners.observer.Progress(m.store, "its log broke off, but `tfapp logs` will have it: "+err.Error())
		}
	}()
	return log
}

// show counts a line once write has returned, which takes as long as a pager's reader likes.
func (l *podLog) show(write func()) {
	l.showing.Store(true)
	defer l.showing.Store(false)
	write()
	l.shown.Add(1)
	kube.Offer(l.grown, struct{}{})
}

// await reports whether that many lines have been shown. It waits for them until the log ends or falls silent.
func (l *podLog) await(lines int) bool {
	if l == nil {
		return lines == 0
	}
	for !l.abandoned && l.shown.Load() < int64(lines) {
		select {
		case <-l.grown:
		case <-l.ended:
			l.abandoned = true
		case <-time.After(logTimeout):
			l.abandoned = !l.showing.Load() && len(l.grown) == 0
		}
	}
	return l.shown.Load() >= int64(lines)
}
