package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"tfapp.dev/tfapp/test/cluster"
)

// A startProxy stands between a deploy and the API server, and counts what starts the runners.
type startProxy struct {
	// user is impersonated, if set.
	user string
	// refusesGreetings fails each exec that has no input.
	refusesGreetings bool
	// logsAfter, if set, holds every log back until it is true.
	logsAfter func() bool

	greetings, uploads, eventWatches atomic.Int32
}

func (p *startProxy) deploy(s *sandbox) {
	s.t.Helper()
	s.write(stepModule, chainApp)
	logs := make(chan struct{})
	kubeconfig := cluster.Proxy(s.t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch path, query := r.URL.Path, r.URL.Query(); {
		case strings.HasSuffix(path, "/log"):
			select {
			case <-logs:
			case <-r.Context().Done():
			}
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
	if p.logsAfter != nil {
		deploy.await("an exec ahead of the logs", p.logsAfter)
	}
	close(logs)
	deploy.wantExit(exitOK).wantNoOutput("starting again")
	s.ledger().want("create-a", "create-b")
	if uploads := p.uploads.Load(); uploads != 2 {
		s.t.Errorf("%d runners were sent to two pods", uploads)
	}
}

func TestARunnersHeadStart(t *testing.T) {
	t.Parallel()
	t.Run("needs no log, and goes to a node's first pod", func(t *testing.T) {
		p := &startProxy{}
		p.logsAfter = func() bool { return p.uploads.Load() > 0 }
		s := newSandbox(t)
		p.deploy(s)
		nodes := len(strings.Fields(s.kubectl("get", "nodes", "-o", "name")))
		if greetings, watches := int(p.greetings.Load()), p.eventWatches.Load(); greetings > nodes || watches != 1 {
			t.Errorf("it took %d greetings on %d nodes, and %d watches", greetings, nodes, watches)
		}
	})
	t.Run("gives way to the log if it fails", func(t *testing.T) {
		p := &startProxy{refusesGreetings: true}
		p.logsAfter = func() bool { return p.greetings.Load() > 0 }
		p.deploy(newSandbox(t))
	})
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
