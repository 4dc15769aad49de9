package terraform

import (
	"context"
	"sync/atomic"
	"time"

	"tfapp.dev/tfapp/pkg/kube"
)

// logTimeout bounds how long a result is held back for the log lines that came before it. They may be
// all that tells why a hook failed, and they are the output of `tfapp run`.
const logTimeout = 20 * time.Second

// podLog counts the lines of a log as they are shown.
type podLog struct {
	// greeting delivers the stub's line, which is neither shown nor counted.
	greeting chan string
	shown    atomic.Int64
	grown    chan struct{}
	ended    chan struct{}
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
			m.runners.observer.Log(m.store, line)
			log.shown.Add(1)
			kube.Offer(log.grown, struct{}{})
		})
		if err != nil && ctx.Err() == nil {
			m.runners.observer.Progress(m.store, "its log broke off, but `tfapp logs` will have it: "+err.Error())
		}
	}()
	return log
}

// await reports whether that many lines have been shown by the deadline.
func (l *podLog) await(lines int, deadline time.Time) bool {
	if l == nil {
		return lines == 0
	}
	for timeout := time.After(time.Until(deadline)); l.shown.Load() < int64(lines); {
		select {
		case <-l.grown:
			continue
		case <-l.ended:
		case <-timeout:
		}
		break
	}
	return l.shown.Load() >= int64(lines)
}
