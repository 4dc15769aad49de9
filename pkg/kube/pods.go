package kube

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/remotecommand"
)

// Container names one container of one pod.
type Container struct{ Namespace, Pod, Name string }

// Exec runs a command in a container and returns its standard output. stdin may be nil.
func (c *Client) Exec(ctx context.Context, container Container, stdin io.Reader, command ...string) ([]byte, error) {
	request := c.Pods(container.Namespace).request(http.MethodPost, container.Pod, "exec").
		Param("container", container.Name).Param("stdin", strconv.FormatBool(stdin != nil)).
		Param("stdout", "true").Param("stderr", "true")
	for _, word := range command {
		request.Param("command", word)
	}
	websocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, request.URL().String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, request.URL())
	if err != nil {
		return nil, err
	}
	// SPDY reaches the container untranslated, so it is the faster; but not every proxy passes it.
	executor, err := remotecommand.NewFallbackExecutor(spdy, websocket, refusedUpgrade)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: &stdout, Stderr: &stderr}); err != nil {
		return nil, fmt.Errorf("exec in pod %s: %w %s", container.Pod, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}

// refusedUpgrade matches a proxy's own refusal, for which client-go has no type, and the server's answer
// when a proxy has dropped the header. Either way the command has not started.
func refusedUpgrade(err error) bool {
	return err != nil && strings.Contains(err.Error(), "unable to upgrade connection") || apierrors.IsBadRequest(err)
}

// LogOptions picks the lines of a log.
type LogOptions struct {
	Follow bool
	// Tail is how many earlier lines to start with. Nil means all.
	Tail *int
}

// Logs passes each line of a container's log to line.
func (c *Client) Logs(ctx context.Context, container Container, options LogOptions, line func(string)) error {
	request := c.Pods(container.Namespace).request(http.MethodGet, container.Pod, "log").
		Param("container", container.Name).Param("follow", strconv.FormatBool(options.Follow))
	if options.Tail != nil {
		request.Param("tailLines", strconv.Itoa(*options.Tail))
	}
	stream, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for reader := bufio.NewReader(stream); ; {
		text, err := reader.ReadString('\n')
		if text != "" {
			line(strings.TrimRight(text, "\r\n"))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Trouble is why a pod does not run.
type Trouble struct {
	// Reason is Kubernetes' own word, such as ImagePullBackOff. It is empty if all is well.
	Reason, Message string
}

func (t Trouble) String() string {
	return strings.TrimSuffix(t.Reason+": "+strings.TrimSpace(t.Message), ": ")
}

// exitKilled is a container's exit code after SIGKILL.
const exitKilled = 137

// PodTrouble tells what keeps a pod from running, or what ended it badly.
func PodTrouble(pod *corev1.Pod) Trouble {
	if pod.Status.Reason != "" {
		return Trouble{pod.Status.Reason, pod.Status.Message}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return Trouble{condition.Reason, condition.Message}
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		waiting := container.State.Waiting
		switch {
		case container.Ready:
		case ended != nil && ended.Reason == "OOMKilled":
			return Trouble{ended.Reason, fmt.Sprintf("container %s ran out of memory; raise its limit", container.Name)}
		case ended != nil && ended.Reason == "Error" && ended.ExitCode == exitKilled:
			// The exit can be reported ahead of its cause: https://github.com/containerd/containerd/issues/8180
			return Trouble{ended.Reason, fmt.Sprintf("container %s was killed, perhaps for lack of memory %s", container.Name, ended.Message)}
		case ended != nil && ended.ExitCode != 0:
			return Trouble{ended.Reason, fmt.Sprintf("container %s exited with code %d %s", container.Name, ended.ExitCode, ended.Message)}
		case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
			return Trouble{waiting.Reason, waiting.Message}
		}
	}
	return Trouble{}
}

// LastWarning returns the latest warning event about an object, as far as it can be read.
// Refused pods and failed mounts show nowhere else.
func (c *Client) LastWarning(ctx context.Context, namespace string, uid types.UID) Trouble {
	// The kubelet's remarks on DNS hold nothing up, and would hide what does.
	const warnings = "type=Warning,reason!=MissingClusterDNS,reason!=DNSConfigForming"
	events, _ := Typed[corev1.Event](c, Events, namespace).List(ctx, Selector{Fields: warnings + ",involvedObject.uid=" + string(uid)})
	if len(events) == 0 {
		return Trouble{}
	}
	last := slices.MaxFunc(events, func(a, b *corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return Trouble{last.Reason, last.Message}
}

// lastSeen reads an event of either API. The scheduler uses the newer, which has no lastTimestamp.
func lastSeen(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time)
}
