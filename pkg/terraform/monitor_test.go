package terraform

import (
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/protocol"
	"tfapp.dev/tfapp/pkg/state"
)

func TestAPodThatTheClusterEndedIsDisrupted(t *testing.T) {
	target := corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}
	for what, test := range map[string]struct {
		status corev1.PodStatus
		want   bool
	}{
		"refused as its node shuts down": {corev1.PodStatus{Reason: "NodeShutdown"}, true},
		"ended as its node shuts down":   {corev1.PodStatus{Reason: "Terminated", Conditions: []corev1.PodCondition{target}}, true},
		"evicted":                        {corev1.PodStatus{Reason: "Evicted"}, true},
		"past its own deadline":          {corev1.PodStatus{Reason: "DeadlineExceeded"}, false},
	} {
		if got := disrupted(&corev1.Pod{Status: test.status}); got != test.want {
			t.Errorf("%s: got %t", what, got)
		}
	}
}

func TestAResultWaitsForItsLogButNotForever(t *testing.T) {
	const late, never = 2 * checkInterval, 2 * logTimeout
	for what, test := range map[string]struct {
		phase protocol.Phase
		// opens is when the log does, and tells how much later its line comes.
		opens, tells       time.Duration
		wantShown, wantCut bool
	}{
		"a failure, and a late log":   {protocol.Failed, late, late, true, false},
		"a success, and a late log":   {protocol.Done, late, late, true, false},
		"a log that never opens":      {protocol.Done, never, late, false, true},
		"a log that stalls":           {protocol.Done, late, never, false, true},
		"progress, which cannot wait": {protocol.Applying, late, late, false, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			m, log := &monitor{job: &job{box: newInbox()}}, &podLog{grown: make(chan struct{}, 1)}
			m.accept(&protocol.Report{Phase: test.phase, LogLines: 1})
			time.Sleep(test.opens)
			m.passOverdue()
			defer time.AfterFunc(test.tells, func() { log.show(func() {}) }).Stop()
			m.log = log
			m.pass()
			if report, shown := <-m.box.reports, log.shown.Load() == 1; shown != test.wantShown || report.LogCut != test.wantCut {
				t.Errorf("%s: its line was shown first: %t, and it counts as cut: %t", what, shown, report.LogCut)
			}
		})
	}
}

func TestOnlySilenceEndsTheWaitForALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := &podLog{grown: make(chan struct{}, 1)}
		go func() {
			log.show(func() { time.Sleep(time.Hour) }) // in a pager
			for range 3 {
				time.Sleep(logTimeout / 2)
				log.show(func() {})
			}
		}()
		if !log.await(4) {
			t.Errorf("it gave up after %d lines", log.shown.Load())
		}
		began := time.Now()
		if log.await(5) || log.await(6) || time.Since(began) != logTimeout {
			t.Errorf("want it to give up once on lines that never come, and it took %s", time.Since(began))
		}
	})
}

func TestThePullTimeoutCountsFromTheFirstFailedPull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runners := NewRunners(t.Context(), nil, "app", Options{}, Observer{Progress: func(state.Store, string) {}})
		defer runners.Close()
		m := &monitor{job: runners.newJob(state.Store{}, &batchv1.Job{}), began: time.Now()}
		time.Sleep(2 * pullTimeout) // for a node
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
			{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}},
		}}}
		m.pod.Store(pod)
		m.note(kube.PodTrouble(pod))
		if err := m.checkStart(t.Context()); err != nil {
			t.Errorf("at the first failed pull: %v", err)
		}
		time.Sleep(pullTimeout + time.Second)
		if m.checkStart(t.Context()) == nil {
			t.Error("the wait has not ended")
		}
	})
}
