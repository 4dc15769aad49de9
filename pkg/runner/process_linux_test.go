package runner

import (
	"strings"
	"testing"
)

func TestAnEngineIsScheduledAsBatchWork(t *testing.T) {
	// The mark is set just after the start, so the shell waits for it. Field 41 is the policy, and 3 is SCHED_BATCH.
	const script = `for try in $(seq 600); do
  policy=$(cut -d' ' -f41 /proc/$$/stat)
  [ "$policy" = 3 ] && break
  sleep 0.1
done
echo "$policy"`
	env, err := newEnvironment(nil)
	if err != nil {
		t.Fatal(err)
	}
	shell := &engine{path: "sh", env: env}
	if policy, err := shell.output(t.Context(), "-c", script); strings.TrimSpace(policy) != "3" {
		t.Errorf("its policy is %q, %v", policy, err)
	}
}
