package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
)

// The stub first prints one of two greetings. It tells the CLI, which reads the log anyway, whether
// to send a runner and which; a pod's status says neither.
const (
	greetingBaked   = "tfapp: the image has this build of the runner"
	greetingWaiting = "tfapp: waiting for a runner for "

	// receive is the other end of stub.
	receive = `mkdir -p /tfapp/bin && tar -x -C /tfapp/bin && { mkfifo /tfapp/arrived 2>/dev/null; echo >/tfapp/arrived; }`
)

// architectures has Go's name for each of uname's that differs.
var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// stub is a pod's command. If the image has one of the payloads, the shell becomes that runner and starts
// no process. Otherwise it waits for the CLI to stream one in and to write to the pipe. As PID 1 it would
// ignore SIGTERM but for the trap, and it gives up in case the CLI has died.
func stub(payloads map[string]*Payload) string {
	return `trap 'exit 143' TERM INT
` + greet(payloads, `. "$bin/start"`) + `
refusal=$(mkfifo /tfapp/arrived 2>&1) || [ -p /tfapp/arrived ] || { echo "$refusal"; exit 1; }
timeout 600 cat /tfapp/arrived >/dev/null &
bin=/tfapp/bin
wait $! && . "$bin/start"`
}

// greet is a script that prints a greeting. If the image has one of the payloads, it ends with ifBaked.
func greet(payloads map[string]*Payload, ifBaked string) string {
	var builds []string
	for _, architecture := range slices.Sorted(maps.Keys(payloads)) {
		builds = append(builds, protocol.BakedRunners+"/"+payloads[architecture].Build)
	}
	return `for bin in ` + strings.Join(builds, " ") + `; do
  if [ -f "$bin/start" ]; then echo '` + greetingBaked + `'; ` + ifBaked + `; fi
done
echo "` + greetingWaiting + `$(uname -m)"`
}

func isGreeting(line string) bool {
	return line == greetingBaked || strings.HasPrefix(line, greetingWaiting)
}

// inject streams a runner into the pod, unless its image has one. greeting is empty if it is yet to come.
func (m *monitor) inject(ctx context.Context, greeting string) (err error) {
	m.started = true
	limited, cancel := context.WithTimeout(ctx, max(m.runners.options.StartTimeout, time.Minute))
	defer cancel()
	if greeting == "" {
		greeting, err = m.awaitGreeting(limited)
	}
	if greeting == greetingBaked {
		return nil
	}
	if err == nil {
		machine := strings.TrimPrefix(greeting, greetingWaiting)
		var payload *Payload
		if payload, err = PayloadFor(cmp.Or(architectures[machine], machine)); err != nil {
			return fmt.Errorf("pod %s: %w", m.container().Pod, err)
		}
		err = m.send(limited, payload)
	}
	if err == nil {
		return nil
	}
	// A pod that died is the likelier cause, and the more telling one.
	kube.Sleep(ctx, checkInterval)
	pods, _ := m.runners.client.Pods(m.store.Namespace).List(ctx, kube.Named(m.container().Pod))
	if len(pods) == 1 && runnerState(pods[0]).Terminated != nil {
		return m.ended(ctx, pods[0], pods[0].DeletionTimestamp != nil)
	}
	return &LostError{Transient: true, Cause: fmt.Errorf(
		"copying tfapp into the pod failed; its image needs sh, tar, uname, mkfifo and timeout, and its container enough memory: %w", err)}
}

func (m *monitor) send(ctx context.Context, payload *Payload) error {
	archive, err := payload.archive()
	if err == nil {
		_, err = m.runners.client.Exec(ctx, m.container(), bytes.NewReader(archive), "sh", "-c", receive)
	}
	return err
}

func (m *monitor) awaitGreeting(ctx context.Context) (string, error) {
	select {
	case greeting := <-m.log.greeting:
		return greeting, nil
	case greeting := <-m.early: // the log may be slow to open
		return greeting, nil
	case <-ctx.Done():
	case <-m.log.ended:
		if len(m.log.greeting) > 0 {
			return <-m.log.greeting, nil
		}
	}
	return "", errors.New("its log does not say that it waits")
}
