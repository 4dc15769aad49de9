package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// kubectl runs kubectl in the sandbox's namespace and returns its stdout. Tests see the cluster
// through it, as a user does, and share none of tfapp's code for doing so.
func (s *sandbox) kubectl(args ...string) string {
	s.t.Helper()
	output, err := s.tryKubectl("", args...)
	must(s.t, err)
	return output
}

func (s *sandbox) tryKubectl(input string, args ...string) (string, error) {
	// Not the test's context, which is cancelled before the clean-up that needs kubectl.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()

	// One discovery cache for all tests saves most of each call's time.
	cmd := exec.CommandContext(ctx, "kubectl", args...)
	cmd.Env = append(slices.Clone(s.environ), "KUBECACHEDIR="+filepath.Join(suite.scratch, "kubectl"))
	cmd.Dir = s.dir
	cmd.Stdin = strings.NewReader(input)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), nil
}

// apply applies manifests behind tfapp's back, after expand.
func (s *sandbox) apply(manifests string) {
	s.t.Helper()
	_, err := s.tryKubectl(s.expand(manifests), "apply", "-f", "-")
	must(s.t, err)
}

// awaitDefaultAccount must come before kubectl creates a Pod in a new namespace.
func (s *sandbox) awaitDefaultAccount() {
	s.t.Helper()
	s.kubectl("wait", "serviceaccount/default", "--for=create", "--timeout="+patience.String())
}

// get returns a field of an object, as in get("configmap/a", ".data.b"). An absent field is "".
func (s *sandbox) get(object, path string) string {
	s.t.Helper()
	return s.kubectl("get", object, "-o", "jsonpath={"+path+"}")
}

// secret returns a decoded value of a Secret.
func (s *sandbox) secret(name, key string) string {
	s.t.Helper()
	value, err := base64.StdEncoding.DecodeString(s.get("secret/"+name, ".data."+strings.ReplaceAll(key, ".", `\.`)))
	must(s.t, err)
	return string(value)
}

func (s *sandbox) exists(object string) bool {
	s.t.Helper()
	return s.kubectl("get", object, "--ignore-not-found", "-o", "name") != ""
}

func (s *sandbox) wantField(object, path, want string) {
	s.t.Helper()
	if got := s.get(object, path); got != want {
		s.t.Errorf("%s %s = %q, want %q", object, path, got, want)
	}
}

func (s *sandbox) wantAbsent(objects ...string) {
	s.t.Helper()
	for _, object := range objects {
		if s.exists(object) {
			s.t.Errorf("%s exists, and should not", object)
		}
	}
}

// objects lists, as kind/name, what tfapp or an app may have put in the namespace.
func (s *sandbox) objects() []string {
	s.t.Helper()
	kinds := "configmaps,secrets,serviceaccounts,services,pods,deployments,jobs,roles,rolebindings,leases"
	if s.exists("crd/terraforms.tfapp.dev") {
		kinds += ",terraforms.tfapp.dev"
	}
	return slices.DeleteFunc(strings.Fields(s.kubectl("get", kinds, "-o", "name")), func(object string) bool {
		return object == "serviceaccount/default" || object == "configmap/kube-root-ca.crt" // in every namespace
	})
}

// wantEmpty checks that the namespace holds nothing now.
func (s *sandbox) wantEmpty() {
	s.t.Helper()
	if objects := s.objects(); len(objects) > 0 {
		s.t.Errorf("the namespace should be empty, and holds %v", objects)
	}
}

// wantNothingLeft is wantEmpty after a delete. Only pods get time, as the cluster collects those.
func (s *sandbox) wantNothingLeft() {
	s.t.Helper()
	eventually(s.t, func() error {
		s.t.Helper()
		objects := s.objects()
		if slices.ContainsFunc(objects, func(object string) bool { return !strings.HasPrefix(object, "pod/") }) {
			s.t.Fatalf("left behind: %v", objects)
		}
		if len(objects) > 0 {
			return fmt.Errorf("left behind: %v", objects)
		}
		return nil
	})
}
