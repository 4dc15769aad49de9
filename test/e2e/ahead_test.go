package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tfapp.dev/tfapp/test/cluster"
)

// deployWithALateRecord holds a deploy's reads of its record and lock until its first list has been
// answered and meanwhile has run. It returns how often the deploy listed ConfigMaps.
func (s *sandbox) deployWithALateRecord(meanwhile func()) int32 {
	s.t.Helper()
	var lists atomic.Int32
	late := make(chan struct{})
	release := sync.OnceFunc(func() { close(late) })
	defer release()
	kubeconfig := cluster.Proxy(s.t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "/tfapp.app.") {
			<-late
		}
		if server.ServeHTTP(w, r); r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/configmaps") {
			lists.Add(1)
		}
	})
	deploy := s.start(onDemo("deploy", "-y", "-n", s.namespace, "--kubeconfig-yaml", kubeconfig)...)
	deploy.await("the list", func() bool { return lists.Load() > 0 })
	meanwhile()
	release()
	deploy.wantExit(exitOK)
	return lists.Load()
}

func TestAListThatDidNotWaitForTheRecord(t *testing.T) {
	t.Parallel()
	const more = `
-- more.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}
-- secret.yaml --
{apiVersion: v1, kind: Secret, metadata: {name: more}}`
	// A record counts as at rest after five seconds, on a clock that tells only whole ones.
	age := func() { time.Sleep(8 * time.Second) }

	t.Run("serves a new app and one at rest", func(t *testing.T) {
		s := newSandbox(t)
		s.write(configMapApp, more)
		first := s.deployWithALateRecord(func() {})
		s.deploy("-f", "more.yaml")
		age()
		if second := s.deployWithALateRecord(func() {}); first != 1 || second != 1 {
			t.Errorf("they listed %d and %d times, want once", first, second)
		}
		s.wantAbsent("configmap/more")
	})
	t.Run("is dropped if another deploy came between", func(t *testing.T) {
		s := newSandbox(t)
		s.write(configMapApp, more)
		for range 2 { // a new app, and then one that exists
			s.deployWithALateRecord(func() { s.deploy("-f", "more.yaml"); age() })
			s.wantAbsent("configmap/more")
		}
	})
	t.Run("is dropped if the record has other kinds", func(t *testing.T) {
		s := newSandbox(t)
		s.write(configMapApp, more)
		s.deploy("-f", "secret.yaml")
		age()
		s.deployWithALateRecord(func() {})
		s.wantAbsent("secret/more")
	})
	t.Run("is dropped if the record is lost", func(t *testing.T) {
		s := newSandbox(t)
		s.write(configMapApp, more)
		s.deploy("-f", "secret.yaml")
		s.kubectl("delete", "configmap", "--selector", "tfapp.dev/record")
		s.deployWithALateRecord(func() {})
		s.wantAbsent("secret/more")
	})
}

func TestARefusedFirstDeployLeavesNoLock(t *testing.T) {
	s := newSandbox(t)
	s.write(configMapApp)
	s.edit("app/plain.yaml", "data: {value", "dada: {value")
	s.tryDeploy(exitError).wantOutput("dada")
	s.wantEmpty()
}
