package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/state"
)

const (
	// pullTimeout covers the kubelet's first three tries. An image that fails those seldom comes later.
	pullTimeout = 45 * time.Second
	// checkInterval paces the look at events, where alone a refused pod or a failed mount shows.
	checkInterval = 2 * time.Second
)

// jobWatches serves all of an app's Jobs in one namespace.
type jobWatches struct {
	pods    *kube.Watch[corev1.Pod]
	reports *kube.Watch[corev1.Secret]
}

func (r *Runners) watch(namespace string) jobWatches {
	watches, _ := r.watches.Get(namespace, func() (jobWatches, error) {
		ours := kube.Selector{Labels: RunnerLabel + "=" + r.app}
		return jobWatches{
			pods:    r.client.Pods(namespace).WatchBy(r.ctx, ours, func(pod *corev1.Pod) string { return pod.Labels[JobLabel] }),
			reports: r.client.Secrets(namespace).Watch(r.ctx, ours),
		}, nil
	})
	return watches
}

// monitor follows one Job: it starts the runner in its pod, streams its log, passes its Reports on,
// and tells of trouble.
type monitor struct {
	*job
	// fresh is set for a Job of this command, whose pod is yet to come and waits for the binary.
	fresh   bool
	began   time.Time
	started bool
	trouble kube.Trouble
	// pulling is when the image first failed to be pulled.
	pulling time.Time
	log     *podLog
	// early delivers the stub's greeting ahead of the log. It is nil until a head start is tried.
	early chan string
	// reported is the resourceVersion of the last Report passed on.
	reported string
	// waiting is a Report that is held until the log is open. A runner can answer before its pod shows as running.
	waiting *protocol.Report
	// heldUntil is when the latest Report stops waiting for the log to open.
	heldUntil time.Time
}

func (j *job) monitor(fresh bool) {
	ctx, stop := context.WithCancel(j.runners.ctx)
	j.stop = stop
	m := &monitor{job: j, fresh: fresh, began: time.Now()}
	go func() { j.box.end(m.run(ctx)) }()
}

func (m *monitor) run(ctx context.Context) error {
	watches := m.runners.watch(m.store.Namespace)
	pods := watches.pods.Follow(ctx, m.object.Name)
	reports := watches.reports.Follow(ctx, m.reportBlob().Name)
	check := time.NewTicker(checkInterval)
	defer check.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case update := <-reports:
			err = cmp.Or(m.unreachable(update.Err), m.deliver(ctx, update.Object))
		case update := <-pods:
			if err = m.unreachable(update.Err); err == nil {
				err = m.follow(ctx, update)
			}
		case greeting := <-m.early:
			if !m.started {
				err = m.inject(ctx, greeting)
			}
		case <-check.C:
			m.passOverdue()
			err = m.checkStart(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (m *monitor) unreachable(err error) error {
	if err == nil {
		return nil
	}
	return &LostError{Cause: fmt.Errorf("lost sight of Job %s, which the next command will attach to: %w", m.object.Name, err)}
}

func (m *monitor) deliver(ctx context.Context, head *corev1.Secret) error {
	if head == nil || head.ResourceVersion == m.reported {
		return nil
	}
	m.reported = head.ResourceVersion
	report, err := m.reportBlob().Open(ctx, head)
	if report == nil || err != nil {
		return m.unreachable(err)
	}
	m.accept(report)
	return nil
}

// accept passes a Report on, or holds it if it follows lines of a log that is not open yet.
func (m *monitor) accept(report *protocol.Report) {
	m.started, m.waiting, m.heldUntil = true, report, time.Now().Add(logTimeout)
	if m.log != nil || linesBefore(report) == 0 {
		m.pass()
	}
}

// linesBefore is how many lines of the log must be shown before a Report. Mere progress waits for none.
func linesBefore(report *protocol.Report) int {
	if report.Phase == protocol.Planning || report.Phase == protocol.Applying {
		return 0
	}
	return report.LogLines
}

// passOverdue gives up on a log that has not opened.
func (m *monitor) passOverdue() {
	if time.Now().After(m.heldUntil) {
		m.pass()
	}
}

// pass hands the latest Report on, after the log lines that came before it.
func (m *monitor) pass() {
	report := m.waiting
	if m.waiting = nil; report == nil {
		return
	}
	report.LogCut = !m.log.await(linesBefore(report))
	if order := m.writing.Load(); order != nil && report.Serial == order.Serial && answers(*report, *order) {
		m.writing.Store(nil)
	}
	kube.Offer(m.box.reports, *report)
}

func (m *monitor) follow(ctx context.Context, update kube.Update[corev1.Pod]) error {
	pod := update.Object
	if pod == nil {
		if m.pod.Load() == nil && update.Deleted == nil && m.fresh {
			return nil
		}
		return m.ended(ctx, cmp.Or(update.Deleted, m.pod.Load()), true)
	}
	m.pod.Store(pod)
	if m.fresh && m.early == nil && pod.Spec.NodeName != "" {
		m.early = make(chan string, 1)
		go m.headStart(ctx, pod)
	}
	container := runnerState(pod)
	opens := m.log == nil && (container.Running != nil || container.Terminated != nil)
	if opens {
		m.log = m.streamLog(ctx)
		m.pass()
	}
	switch {
	case container.Terminated != nil || pod.Status.Phase == corev1.PodFailed:
		return m.ended(ctx, pod, pod.DeletionTimestamp != nil)
	case opens && m.fresh && !m.started:
		return m.inject(ctx, "")
	case !m.started:
		m.note(kube.PodTrouble(pod))
	}
	return nil
}

// ended explains the end of the pod, after passing on whatever the runner reported last.
func (m *monitor) ended(ctx context.Context, pod *corev1.Pod, deleted bool) error {
	head, err := m.runners.client.Secrets(m.store.Namespace).Get(ctx, m.reportBlob().Name)
	if err := cmp.Or(m.unreachable(err), m.deliver(ctx, head)); err != nil {
		return err
	}
	m.pass()
	// A pod that merely vanished may still be running, so its lock is left to expire.
	wrote := m.writing.Swap(nil) != nil
	if wrote && pod != nil && runnerState(pod).Terminated != nil && runnerState(pod).Terminated.Reason != "ContainerStatusUnknown" {
		if _, err := m.store.Lock().Break(ctx, state.JobHolder(m.object.Name)); err != nil {
			return m.unreachable(err)
		}
	}
	if deleted {
		return &LostError{Transient: true, Cause: fmt.Errorf("the pod of Job %s was deleted", m.object.Name)}
	}
	trouble := kube.PodTrouble(pod)
	if trouble.Reason == "" {
		return &LostError{Transient: true, Cause: fmt.Errorf("the runner in pod %s has ended", pod.Name)}
	}
	return &LostError{Transient: disrupted(pod), Cause: fmt.Errorf("pod %s failed: %s", pod.Name, trouble)}
}

// checkStart bounds the wait for the pod.
func (m *monitor) checkStart(ctx context.Context) error {
	if m.started {
		return nil
	}
	switch pod := m.pod.Load(); {
	case pod == nil:
		m.note(m.runners.client.LastWarning(ctx, m.store.Namespace, m.object.UID))
	case kube.PodTrouble(pod).Reason == "" && time.Since(m.began) > 2*checkInterval:
		m.note(m.runners.client.LastWarning(ctx, m.store.Namespace, pod.UID))
	}
	if m.trouble.Reason == corev1.PodReasonUnschedulable || m.trouble.Reason == "FailedCreate" {
		m.runners.evict() // an idle runner may hold the quota or the node's room
	}
	if err := m.checkCacheClaim(); err != nil {
		m.writing.Store(nil)
		return &LostError{Cause: err}
	}
	limit := m.runners.options.StartTimeout
	hopeless := slices.Contains([]string{"InvalidImageName", "ErrImageNeverPull"}, m.trouble.Reason) ||
		failsToPull(m.trouble) && time.Since(m.pulling) > pullTimeout
	if !hopeless && time.Since(m.began) < limit {
		return nil
	}
	m.writing.Store(nil)
	cause := cmp.Or(m.trouble.String(), "it is still pending; raise --runner-start-timeout if that is expected")
	return &LostError{Cause: errors.New("the pod of Job " + m.object.Name + " did not start: " + cause)}
}

func (m *monitor) note(trouble kube.Trouble) {
	if trouble.Reason == "" {
		return
	}
	if m.pulling.IsZero() && failsToPull(trouble) {
		m.pulling = time.Now()
	}
	if trouble.Reason != m.trouble.Reason {
		m.runners.observer.Progress(m.store, "waiting for its pod: "+trouble.String())
	}
	m.trouble = trouble
}

func failsToPull(trouble kube.Trouble) bool {
	return trouble.Reason == "ErrImagePull" || trouble.Reason == "ImagePullBackOff"
}

// disrupted reports whether the cluster ended a pod: by eviction or preemption, or as its node shut down.
func disrupted(pod *corev1.Pod) bool {
	return slices.Contains([]string{"Evicted", "NodeShutdown"}, pod.Status.Reason) ||
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
		})
}

func (j *job) container() kube.Container {
	return kube.Container{Namespace: j.store.Namespace, Pod: j.pod.Load().Name, Name: ContainerName}
}

func runnerState(pod *corev1.Pod) corev1.ContainerState {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == ContainerName {
			return container.State
		}
	}
	return corev1.ContainerState{}
}
