package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"tfapp.dev/tfapp/test/servers"
)

const (
	hostPlatform = "linux_" + runtime.GOARCH

	// whereFrom is a spec's hook that logs where the runner and the providers are, and whether anything was streamed in.
	whereFrom = `
  hooks:
    afterInit: |
      echo "$TFAPP_NAME runs $(readlink /proc/1/exe) with" $(ls /tfapp | grep -cx bin) "copies and" $(readlink -f "$TF_DATA_DIR"/providers/*/*/*/*/*_*64)`
)

// requiring is a module that only asks for a provider.
func requiring(provider, constraint string) string {
	return fmt.Sprintf("terraform {\n required_providers {\n %s = { version = %q }\n}\n}\n", provider, constraint)
}

func TestJobsRunFromABakedImage(t *testing.T) {
	s := newSandbox(t)
	terraform := func(name, spec string) string {
		return "-- app/" + name + ".yaml --\n{apiVersion: tfapp.dev/v1alpha1, kind: Terraform, metadata: {name: " + name + "}, spec: {" + spec + "}}\n"
	}
	s.write(terraform("nested", "source: ./root") + terraform("inline", `engine: opentofu, files: {main.tf: 'resource "random_pet" "p" {}'}`) + `
-- app/root/main.tf --
variable "set_by_the_image" {}
module "child" { source = "../child" }
-- app/child/main.tf --
resource "random_pet" "p" {}
-- app/config.yaml --
apiVersion: tfapp.dev/v1alpha1
kind: Config
terraformDefaults:
- spec:` + strings.ReplaceAll(whereFrom, "\n", "\n  ") + "\n")

	// The base has a second version of the provider, where the engine looks unasked, and the loader that these engines name.
	s.byHand(exitOK, "app/child", "init")
	provider, _ := filepath.Glob(s.path("app/child/.terraform/providers/*/*/*/*/*/terraform-provider-*"))
	const unbaked = "usr/share/terraform/plugins/registry.terraform.io/hashicorp/random/0.1.0/" + hostPlatform
	engines := []string{lookPath(t, "terraform"), lookPath(t, "tofu")}
	loader := loaderOf(t, engines[0])
	busybox := regexp.MustCompile(`(?m)^/.*/busybox\.tar$`).FindString(command(t, repoRoot, nil, "hack/cluster/images.sh"))
	base, err := tarball.ImageFromPath(busybox, nil)
	must(t, err)
	base, err = mutate.AppendLayers(base, layerWith(t, map[string][]byte{
		loader[1:]: contentOf(t, loader), unbaked + "/terraform-provider-random": contentOf(t, provider[0]),
	}))
	must(t, err)
	config, err := base.ConfigFile()
	must(t, err)
	config.Config.Env = append(config.Config.Env, "TF_VAR_set_by_the_image=yes")
	base, err = mutate.Config(base, config.Config)
	must(t, err)
	must(t, tarball.WriteToFile(s.path("base.tar"), name.MustParseReference("base"), base))
	s.remove("app/child/.terraform")

	image := "tfapp.test/" + s.namespace + ":1"
	s.run(exitOK, "image", image, "-f", "app", "--base", "base.tar", "--engine", engines[0], "--engine", engines[1], "--out", "runner.tar")
	command(t, repoRoot, nil, "hack/cluster.sh", "load", s.path("runner.tar"))
	s.setenv("TFAPP_RUNNER_IMAGE", image)

	s.write(terraform("other", fmt.Sprintf("files: {main.tf: %q}", requiring("random", "0.1.0")+`resource "random_pet" "p" {}`)))
	s.deploy().wantNoOutput("tfapp: ")
	logs := s.run(exitOK, "logs", "-a", "demo").output
	for terraform, providers := range map[string]string{
		"nested": "opt/tfapp/providers/registry.terraform.io/", "inline": "opt/tfapp/providers/registry.opentofu.org/", "other": unbaked,
	} {
		if want := terraform + ` runs /opt/tfapp/runners/\w+/tfapp with 0 copies and /` + providers; !regexp.MustCompile(want).MatchString(logs) {
			t.Errorf("want %s in\n%s", want, logs)
		}
	}

	// With no hook before the plan, a module that the image was built for needs no init, which would leave this file.
	const initsRun = `hooks: {afterPlan: 'echo "$TFAPP_NAME ran" $(ls "$TF_DATA_DIR" | grep -c plugin_path) inits'}`
	s.write(terraform("twin", "source: ./root, "+initsRun) +
		terraform("tofu-twin", `engine: opentofu, files: {main.tf: 'resource "random_pet" "p" {}'}, `+initsRun) +
		terraform("changed", `source: ./root, files: {more.tf: 'resource "random_id" "i" { byte_length = 1 }'}, `+initsRun))
	s.run(exitOK, "deploy", "-a", "twins", "-y", "-f", "app/twin.yaml", "-f", "app/tofu-twin.yaml", "-f", "app/changed.yaml")
	s.run(exitOK, "logs", "-a", "twins").wantOutput(" twin ran 0 inits", "tofu-twin ran 0 inits", "changed ran 1 inits")
	for _, name := range []string{"twin", "tofu-twin", "changed"} {
		s.remove("app/" + name + ".yaml")
	}

	// Any other build brings its own runner.
	other, note := contentOf(t, suite.binary), []byte("\x04\x00\x00\x00Go\x00\x00")
	at := bytes.Index(other, note) + len(note)
	copy(other[at:], "another")
	s.binary = s.path("other")
	// A process forked during the write would hold the file open, and it could not be run: https://go.dev/issue/22315
	syscall.ForkLock.RLock()
	err = os.WriteFile(s.binary, other, 0o755)
	syscall.ForkLock.RUnlock()
	must(t, err)
	s.deploy("--only", "nested", "--replace", "nested:module.child.random_pet.p")
	s.run(exitOK, "logs", "-a", "demo").wantOutput("nested runs /tfapp/bin/tfapp with 1 copies and /opt/tfapp/providers/")
}

func TestAPushedImageHasTheProvidersOfEverySource(t *testing.T) {
	s := newSandboxWithoutNamespace(t)
	release := s.mirrorProvider("null")
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0", "5.0.0"} {
		release(version)
	}
	s.write(fmt.Sprintf(`
-- repository/root/main.tf --
variable "required" {}
module "child" { source = "../child" }
terraform {
  backend "http" {}
}
-- repository/child/main.tf --
%s
-- app/locked/main.tf --
provider "null" {}
-- app/locked/.terraform.lock.hcl --
provider "registry.terraform.io/hashicorp/null" {
  version = "2.0.0"
}
-- app/app.yaml --
{apiVersion: tfapp.dev/v1alpha1, kind: Terraform, metadata: {name: remote}, spec: {source: "git::file://${var:repository}//root",
  vars: {required: "${tf:locked.x}"}}}
---
{apiVersion: tfapp.dev/v1alpha1, kind: Terraform, metadata: {name: locked}, spec: {source: ./locked}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {main.tf: %q}}
---
{apiVersion: tfapp.dev/v1alpha1, kind: Terraform, metadata: {name: mapped}, spec: {engine: opentofu, filesFrom: [{configMap: files}, {secret: more}]}}
---
{apiVersion: tfapp.dev/v1alpha1, kind: Terraform, metadata: {name: late}, spec: {source: "${tf:locked.source}"}}
`, requiring("null", "< 2"), requiring("null", "< 4")))
	for _, args := range []string{"init", "add .", "commit --message first"} {
		command(t, s.path("repository"), []string{"GIT_CONFIG_GLOBAL=/dev/null"}, "git", strings.Fields("-c user.name=test -c user.email=test@example.com "+args)...)
	}
	registry := s.startImageRegistry(runtime.GOARCH)
	build := []string{"image", registry.Host + "/runner:1", "-f", "app", "--var", "repository=" + s.path("repository")}
	s.run(exitError, append(build, "--push")...).wantOutput("hashicorp/terraform:", "opentofu/opentofu:", "--base")

	build = append(build, "--base", registry.Host+"/base:1")
	pushed := s.run(exitOK, append(build, "--push")...)
	pushed.wantOutput("Terraform/late: its source or files hold a reference", "Secret/more are not read")
	var versions []string
	for file := range registry.files(t, pushed.stdout, runtime.GOARCH) {
		if under, ok := strings.CutPrefix(path.Dir(file), "opt/tfapp/providers/"); ok && path.Base(under) == hostPlatform {
			versions = append(versions, strings.TrimSuffix(under, "/"+hostPlatform))
		}
	}
	want := []string{"registry.opentofu.org/hashicorp/null/3.0.0", "registry.terraform.io/hashicorp/null/1.0.0", "registry.terraform.io/hashicorp/null/2.0.0"}
	if slices.Sort(versions); !slices.Equal(versions, want) {
		t.Errorf("the image has %v, want %v", versions, want)
	}
	if again := s.run(exitOK, append(build, "--out", "runner.tar")...); again.stdout != pushed.stdout {
		t.Errorf("the same input gave %s and %s", pushed.stdout, again.stdout)
	}

	for flags, want := range map[string]string{
		"":                               "either --push or --out",
		"--push --platform darwin/arm64": "want linux/amd64 or linux/arm64",
		"--push --engine app/app.yaml":   "named terraform*",
		"--out absent/runner.tar":        "in a directory that exists",
		"--push --base absent.tar":       "the base absent.tar",
		"--push --platform linux/" + otherArchitecture: "there is no runner for linux/" + otherArchitecture,
	} {
		s.run(exitError, slices.Concat(build, strings.Fields(flags))...).wantOutput(want)
	}
	s.remove("docker")
	s.run(exitError, "image", registry.Host+"/runner:2", "--base", "runner.tar", "--push").wantOutput("401", "from the Docker config")
}

// wantImagesForBothArchitectures checks that a tfapp with a second runner builds an image around that too.
func (s *sandbox) wantImagesForBothArchitectures(runner []byte) {
	t := s.t
	t.Helper()
	const program = "a provider for the other architecture"
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	file, err := archive.Create("terraform-provider-random")
	must(t, err)
	_, err = io.WriteString(file, program)
	must(t, errors.Join(err, archive.Close()))
	// The engine fetches for another platform only from the provider's own registry, which this stands in for.
	providers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch sum := sha256.Sum256(packed.Bytes()); path.Base(r.URL.Path) {
		case "versions":
			fmt.Fprint(w, `{"versions": [{"version": "3.9.0", "protocols": ["5.0"]}, {"version": "9.0.0", "protocols": ["5.0"]}]}`)
		case otherArchitecture:
			fmt.Fprintf(w, `{"protocols": ["5.0"], "os": "linux", "arch": %q, "filename": "p.zip", "download_url": "/p.zip",
				"shasums_url": "/sums", "shasums_signature_url": "/signature", "shasum": "%x"}`, otherArchitecture, sum)
		case "sums":
			fmt.Fprintf(w, "%x  p.zip\n", sum)
		case "p.zip":
			_, _ = w.Write(packed.Bytes())
		}
	}))
	defer providers.Close()
	s.write(`
-- pet.yaml --
{apiVersion: tfapp.dev/v1alpha1, kind: Terraform, metadata: {name: pet}, spec: {engine: opentofu, source: ./examples/first-app/pet}}
-- registry.tfrc --
host "registry.opentofu.org" { services = { "providers.v1" = "` + providers.URL + `/" } }
` + string(contentOf(t, os.Getenv("TF_CLI_CONFIG_FILE"))))
	s.setenv("TF_CLI_CONFIG_FILE", s.path("registry.tfrc"))

	registry := s.startImageRegistry(runtime.GOARCH, otherArchitecture)
	pushed := s.run(exitOK, "image", registry.Host+"/runner:1", "-f", "pet.yaml", "--base", registry.Host+"/base:1", "--push")
	for _, architecture := range []string{runtime.GOARCH, otherArchitecture} {
		files, foreign := registry.files(t, pushed.stdout, architecture), architecture == otherArchitecture
		provider := files["opt/tfapp/providers/registry.opentofu.org/hashicorp/random/3.9.0/linux_"+otherArchitecture+"/terraform-provider-random"]
		hasRunner := slices.ContainsFunc(slices.Collect(maps.Values(files)), func(data []byte) bool { return bytes.Equal(data, runner) })
		if hasRunner != foreign || string(provider) == program != foreign {
			t.Errorf("the image for %s has the wrong files: %v", architecture, slices.Collect(maps.Keys(files)))
		}
	}
}

type imageRegistry struct{ *servers.ImageRegistry }

// startImageRegistry starts a registry that has base:1 for some architectures, and logs the sandbox in.
func (s *sandbox) startImageRegistry(architectures ...string) imageRegistry {
	s.t.Helper()
	registry := imageRegistry{servers.NewImageRegistry(s.t)}
	s.write(fmt.Sprintf("-- docker/config.json --\n"+`{"auths": {%q: {"username": "ci", "password": %q}}}`, registry.Host, registry.Password))
	s.setenv("DOCKER_CONFIG", s.path("docker"))
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture})
		must(s.t, err)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: base, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}})
	}
	tag, err := name.NewTag(registry.Host + "/base:1")
	must(s.t, err)
	must(s.t, remote.WriteIndex(tag, index, registry.login()))
	return registry
}

func (r imageRegistry) login() remote.Option {
	return remote.WithAuth(&authn.Basic{Username: "ci", Password: r.Password})
}

// files pulls an image, and returns what it holds by path.
func (r imageRegistry) files(t *testing.T, image, architecture string) map[string][]byte {
	t.Helper()
	reference, err := name.NewDigest(strings.TrimSpace(image))
	must(t, err)
	pulled, err := remote.Image(reference, r.login(), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
	must(t, err)
	flat := mutate.Extract(pulled)
	defer flat.Close()
	files := map[string][]byte{}
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		files[header.Name], err = io.ReadAll(archive)
		must(t, err)
	}
}

func layerWith(t *testing.T, programs map[string][]byte) v1.Layer {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for name, data := range programs {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))}))
		_, err := archive.Write(data)
		must(t, err)
	}
	must(t, archive.Close())
	return static.NewLayer(packed.Bytes(), types.DockerUncompressedLayer)
}

func lookPath(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	must(t, err)
	return path
}
