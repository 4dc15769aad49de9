package e2e

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"tfapp.dev/tfapp/test/cluster"
)

// A startProxy stands between a deploy and the API server, and counts what starts the runners.
type startProxy struct {
	// user is impersonated, if set.
	user string
	// refusesGreetings fails each exec that has no input.
	refusesGreetings bool
	// lagsUntil, if set, holds back every log, and the news that a pod runs, until it is true.
	lagsUntil func() bool

	greetings, uploads, eventWatches atomic.Int32
}

// A laggingWatch calls lag before it tells of a running pod.
type laggingWatch struct {
	http.ResponseWriter
	lag func()
}

func (w laggingWatch) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(corev1.PodRunning)) {
		w.lag()
	}
	return w.ResponseWriter.Write(data)
}

func (w laggingWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// deploy deploys two Terraforms, with more fields for their specs.
func (p *startProxy) deploy(s *sandbox, fields ...string) {
	s.t.Helper()
	s.write(stepModule, stepFile("a", "one", fields...), stepFile("b", "${tf:a.value}", fields...))
	caughtUp := make(chan struct{})
	kubeconfig := cluster.Proxy(s.t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		lag := func() {
			select {
			case <-caughtUp:
			case <-r.Context().Done():
			}
		}
		switch path, query := r.URL.Path, r.URL.Query(); {
		case strings.HasSuffix(path, "/log"):
			lag()
		case strings.HasSuffix(path, "/pods") && query.Has("watch"):
			w = laggingWatch{w, lag}
		case strings.HasSuffix(path, "/events") && query.Has("watch"):
			p.eventWatches.Add(1)
		case query.Get("stdin") == "true":
			p.uploads.Add(1)
		case query.Get("stdin") == "false":
			if p.greetings.Add(1); p.refusesGreetings {
				http.Error(w, "no", http.StatusForbidden)
				return
			}
		}
		if p.user != "" {
			r.Header.Set("Impersonate-User", p.user)
		}
		server.ServeHTTP(w, r)
	})
	deploy := s.start(onDemo("deploy", "-y", "-n", s.namespace, "--kubeconfig-yaml", kubeconfig)...)
	if p.lagsUntil != nil {
		deploy.await("an exec ahead of the status and the log", p.lagsUntil)
	}
	close(caughtUp)
	deploy.wantExit(exitOK).wantNoOutput("starting again")
	s.ledger().want("create-a", "create-b")
	if uploads := p.uploads.Load(); uploads != 2 {
		s.t.Errorf("%d runners were sent to two pods", uploads)
	}
}

func TestARunnersHeadStart(t *testing.T) {
	t.Parallel()
	t.Run("needs no status or log, and goes to a node's first pod", func(t *testing.T) {
		p := &startProxy{}
		p.lagsUntil = func() bool { return p.uploads.Load() > 0 }
		s := newSandbox(t)
		p.deploy(s)
		nodes := len(strings.Fields(s.kubectl("get", "nodes", "-o", "name")))
		if greetings, watches := int(p.greetings.Load()), p.eventWatches.Load(); greetings > nodes || watches != 1 {
			t.Errorf("it took %d greetings on %d nodes, and %d watches", greetings, nodes, watches)
		}
	})
	t.Run("gives way to the log if it fails", func(t *testing.T) {
		p := &startProxy{refusesGreetings: true}
		p.lagsUntil = func() bool { return p.greetings.Load() > 0 }
		p.deploy(newSandbox(t))
	})
	for what, containers := range map[string]string{
		"a postStart hook": `{name: runner, lifecycle: {postStart: {exec: {command: ["true"]}}}}`,
		"a later sidecar":  `{name: runner}, {name: proxy, image: "@busybox@", command: ["true"]}`,
	} {
		t.Run("does not overtake "+what, func(t *testing.T) {
			p := &startProxy{}
			p.deploy(newSandbox(t), "podTemplate: {spec: {containers: ["+containers+"]}}")
			if greetings := p.greetings.Load(); greetings != 0 {
				t.Errorf("it took %d greetings", greetings)
			}
		})
	}
	t.Run("is not tried without the right to watch events", func(t *testing.T) {
		s := newSandbox(t)
		ci, role := s.boundTo("tfapp-deployer"), "clusterrole/"+s.namespace+"-tfapp-deployer"
		ci.awaitRight("watch", "events")
		_, err := s.tryKubectl(strings.Replace(s.kubectl("get", role, "-o", "json"), `"events"`, `"limitranges"`, 1), "replace", "-f", "-")
		must(t, err)
		eventually(t, func() error {
			if _, err := ci.tryKubectl("", "auth", "can-i", "watch", "events"); err == nil {
				return errors.New("the right is still in force")
			}
			return nil
		})

		p := &startProxy{user: "system:serviceaccount:" + s.namespace + ":tfapp-deployer"}
		p.deploy(s)
		if watches := p.eventWatches.Load(); watches != 0 {
			t.Errorf("it asked for %d watches", watches)
		}
	})
}
