package terraform

import (
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"tfapp.dev/tfapp/pkg/kube"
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
