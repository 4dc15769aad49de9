package kube_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/test/cluster"
)

func TestExecGetsThroughAProxyWithoutSPDY(t *testing.T) {
	t.Parallel()
	direct, named := cluster.Connect(t), metav1.ObjectMeta{Name: "shell"}
	pods := direct.Pods(direct.Namespace)
	_, err := kube.Typed[corev1.ServiceAccount](direct, kube.ServiceAccounts, direct.Namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named})
	if err == nil {
		_, err = pods.Create(t.Context(), &corev1.Pod{ObjectMeta: named, Spec: corev1.PodSpec{
			ServiceAccountName: named.Name, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []corev1.Container{{Name: named.Name, Image: os.Getenv("TFAPP_TEST_BUSYBOX"), Command: []string{"sleep", "600"}}},
		}})
	}
	if err != nil {
		t.Fatal(err)
	}
	versions := pods.Watch(t.Context(), kube.Named(named.Name)).Follow(t.Context(), named.Name)
	for running, deadline := false, time.After(3*time.Minute); !running; {
		select {
		case update := <-versions:
			running = update.Object != nil && update.Object.Status.Phase == corev1.PodRunning
		case <-deadline:
			t.Fatal("the pod did not start")
		}
	}

	for _, manner := range []string{"refuses", "drops the header"} {
		client := connectThrough(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasPrefix(r.Header.Get("Upgrade"), "SPDY") {
				if manner == "refuses" {
					http.Error(w, "unsupported upgrade", http.StatusForbidden)
					return
				}
				r.Header.Del("Upgrade")
			}
			server.ServeHTTP(w, r)
		})
		container := kube.Container{Namespace: direct.Namespace, Pod: named.Name, Name: named.Name}
		if echoed, err := client.Exec(t.Context(), container, strings.NewReader("hello"), "cat"); string(echoed) != "hello" {
			t.Errorf("through a proxy that %s: got %q, %v", manner, echoed, err)
		}
	}
}

func TestAKilledContainerPointsToMemoryWhateverItsReason(t *testing.T) {
	for _, reason := range []string{"OOMKilled", "Error"} {
		killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: reason, ExitCode: 137}}
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: killed}}}}
		if trouble := kube.PodTrouble(pod); !strings.Contains(trouble.Message, "memory") {
			t.Errorf("got %s", trouble)
		}
	}
}

func TestTheLastWarningIsTheLatestOfEitherAPI(t *testing.T) {
	t.Parallel()
	client, start := cluster.Connect(t), time.Now()
	for name, event := range map[string]*corev1.Event{
		"older":             {LastTimestamp: metav1.NewTime(start)},
		"newer":             {EventTime: metav1.NewMicroTime(start.Add(time.Minute)), ReportingController: "a.b/c", ReportingInstance: "c", Action: "a"},
		"MissingClusterDNS": {LastTimestamp: metav1.NewTime(start.Add(time.Hour))},
	} {
		event.Name, event.Reason, event.Type = strings.ToLower(name), name, corev1.EventTypeWarning
		event.InvolvedObject = corev1.ObjectReference{Namespace: client.Namespace, UID: "pod"}
		if _, err := kube.Typed[corev1.Event](client, kube.Events, client.Namespace).Create(t.Context(), event); err != nil {
			t.Fatal(err)
		}
	}
	if got := client.LastWarning(t.Context(), client.Namespace, "pod").Reason; got != "newer" {
		t.Errorf("got %q, want newer", got)
	}
}
