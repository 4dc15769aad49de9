package terraform

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tfapp.dev/tfapp/pkg/kube"
)

// A kubelet without PLEGOnDemandRelist takes up to a second to show a started container in its pod's status,
// and until then it serves no log. But it posts an event at once, and exec works from then on. So the stub's
// greeting can be had early. If that fails, the log tells the same a little later.

// HeadStartPermissions lists what the CLI needs in order to send a runner early. It can do without them.
func HeadStartPermissions(namespace string) []kube.Permission {
	return kube.Events.Permissions(namespace, "list", "watch")
}

// headStart offers the greeting of a pod as soon as its container has started. Only the first pod on each
// node is asked: where pods start in a crowd, early runners would only slow the others down.
func (m *monitor) headStart(ctx context.Context, pod *corev1.Pod) {
	if !startsLast(pod) {
		return
	}
	if _, taken := m.runners.nodes.LoadOrStore(pod.Spec.NodeName, true); taken || !m.awaitContainer(ctx, pod) {
		return
	}
	payloads, _ := Payloads() // the Job was built from them
	printed, _ := m.runners.client.Exec(ctx, m.container(), nil, "sh", "-c", greet(payloads, "exit"))
	if greeting := strings.TrimSpace(string(printed)); isGreeting(greeting) {
		m.early <- greeting
	}
}

// startsLast reports whether the pod is complete once the runner's container has started. The event comes
// before a postStart hook and before later containers, which a run may need.
func startsLast(pod *corev1.Pod) bool {
	last := pod.Spec.Containers[len(pod.Spec.Containers)-1]
	return isRunner(last) && (last.Lifecycle == nil || last.Lifecycle.PostStart == nil)
}

// awaitContainer reports whether the runner's container has been seen to start.
func (m *monitor) awaitContainer(ctx context.Context, pod *corev1.Pod) bool {
	starts, err := m.runners.watchStarts(pod.Namespace)
	if err != nil {
		return false
	}
	for updates := starts.Follow(ctx, string(pod.UID)); ; {
		select {
		case <-ctx.Done():
			return false
		case update := <-updates:
			if update.Object != nil {
				return true
			}
		}
	}
}

// watchStarts finds the start of a runner's container by the UID of its pod.
func (r *Runners) watchStarts(namespace string) (*kube.Watch[corev1.Event], error) {
	return r.starts.Get(namespace, func() (*kube.Watch[corev1.Event], error) {
		if err := r.client.Require(r.ctx, HeadStartPermissions(namespace)); err != nil {
			return nil, err
		}
		started := kube.Selector{Fields: "reason=Started,involvedObject.fieldPath=spec.containers{" + ContainerName + "}"}
		podOf := func(event *corev1.Event) string { return string(event.InvolvedObject.UID) }
		return kube.Typed[corev1.Event](r.client, kube.Events, namespace).WatchBy(r.ctx, started, podOf), nil
	})
}
