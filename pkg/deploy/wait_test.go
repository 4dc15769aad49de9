package deploy

import (
	"errors"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tfapp.dev/tfapp/pkg/kube"
)

func TestOnlyAJobsEndCountsOnceItIsDeleted(t *testing.T) {
	const job, pod = `"apiVersion": "batch/v1", "kind": "Job", `, `"apiVersion": "v1", "kind": "Pod", `
	for fields, want := range map[string]error{
		job + `"status": {"conditions": [{"type": "Complete", "status": "True"}]}`:                 nil,
		job + `"status": {"conditions": [{"type": "Failed", "status": "True", "message": "why"}]}`: errors.New("it failed: why"),
		job + `"status": {"active": 1}`:          errVanished,
		pod + `"status": {"phase": "Succeeded"}`: errVanished,
	} {
		last := &unstructured.Unstructured{Object: tree(t, `{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}, `+fields+`}`)}
		if _, err := judgeLast(last, kube.HealthOf); fmt.Sprint(err) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", fields, err, want)
		}
	}
}
