package e2e

import (
	"net/http"
	"strings"
	"testing"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/test/cluster"
)

func TestRunFailsIfItsOutputIsCutShort(t *testing.T) {
	s := newSandbox(t)
	s.write(pairModule, soleTerraform(`
  source: ./module
  vars: {input: two}`))
	s.deploy("--runner=local")
	kubeconfig := cluster.Proxy(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/log") {
			r.URL.RawQuery += "&limitBytes=45" // little more than the greeting
		}
		server.ServeHTTP(w, r)
	})
	s.run(exitError, "run", "-a", "demo", "-n", s.namespace, "--kubeconfig-yaml", kubeconfig, "infra", "--", "state", "list").
		wantError("infra: the engine's command succeeded, but its output was cut short")
	s.run(exitOK, onDemo("logs", "infra")...).wantOutput(`terraform_data.this["a"]`, `terraform_data.this["b"]`)
}

func TestLogsPassOverARunnerWhoseJobIsGone(t *testing.T) {
	s := newLocalSandbox(t)
	s.write(stepModule, stepFile("a", "one", "hooks: {afterApply: echo saved}"))
	s.deploy()
	// As it is until the garbage collector gets to it.
	s.awaitDefaultAccount()
	s.apply(`
apiVersion: v1
kind: Pod
metadata:
  name: left
  labels:
    tfapp.dev/job: gone
    tfapp.dev/terraform: "` + kube.ShortName("a") + `"
    tfapp.dev/runner-of-app: "` + s.get("terraform/a", `.metadata.labels.tfapp\.dev/app`) + `"
spec:
  terminationGracePeriodSeconds: 0
  containers: [{name: runner, image: "@busybox@", command: [sh, -c, "echo stale; sleep inf"]}]
`)
	s.kubectl("wait", "pod/left", "--for=condition=Ready", "--timeout="+patience.String())

	logs := s.boundTo("tfapp-deployer").run(exitOK, onDemo("logs", "a")...)
	logs.wantOutput("afterApply: saved")
	logs.wantNoOutput("stale")
}
