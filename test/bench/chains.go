package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// chains are Terraform units of one module, each keyed on the output of the one before it. The
// methods write them in each tool's own form.
type chains struct {
	count, length int
	// resources is the number of random_ids in a unit.
	resources int
	// slow adds a data source that takes 3 s, in place of a cloud's refresh.
	slow bool
	// outputs is the number of outputs besides id.
	outputs int
	// edited changes the input of the last unit.
	edited bool
}

// A unit is keyed on its salt and then, if it has one, its upstream's output.
type unit struct{ name, salt, upstream string }

func (c chains) units() []unit {
	var units []unit
	for chain := range c.count {
		upstream := ""
		for link := range c.length {
			u := unit{name: fmt.Sprintf("c%du%d", chain, link), salt: "a", upstream: upstream}
			units, upstream = append(units, u), u.name
		}
	}
	if c.edited {
		units[len(units)-1].salt = "b"
	}
	return units
}

func (c chains) leaf() string { return c.units()[c.count*c.length-1].name }

// seed is the unit's key as text, given the tool's form of a reference to a unit's output.
func (u unit) seed(reference func(upstream string) string) string {
	if u.upstream == "" {
		return u.salt
	}
	return u.salt + reference(u.upstream)
}

func (c chains) String() string {
	if c.slow {
		return fmt.Sprintf("%d chains of %d slow units", c.count, c.length)
	}
	return fmt.Sprintf("%d chains of %d units", c.count, c.length)
}

// module keys its resources on an expression.
func (c chains) module(seed string) string {
	text := fmt.Sprintf(`variable "seed" { type = string }
resource "random_id" "r" {
  count       = %d
  byte_length = 8
  keepers     = { seed = %s }
}
output "id" { value = random_id.r[0].hex }
`, c.resources, seed)
	text += repeat(c.outputs, func(i int) string {
		return fmt.Sprintf("output \"o%d\" { value = { name = \"%[1]d-${random_id.r[0].hex}\", ports = [80, %[1]d] } }\n", i)
	})
	if c.slow {
		text += `data "external" "cloud" { program = ["sh", "-c", "sleep 3; echo {}"] }` + "\n"
	}
	return text
}

func (c chains) forTfapp() files {
	units := c.units()
	return files{
		"app/module/main.tf": c.module("var.seed"),
		"app/app.yaml": repeat(len(units), func(i int) string {
			return fmt.Sprintf(`---
apiVersion: tfapp.dev/v1alpha1
kind: Terraform
metadata: {name: %s}
spec:
  source: ./module
  vars: {seed: %q}
`, units[i].name, units[i].seed(func(upstream string) string { return "${tf:" + upstream + ".id}" }))
		}),
	}
}

func tfappState(ctx context.Context, t *trial, unit string) ([]byte, error) {
	pull := exec.CommandContext(ctx, "tfapp", "state", "pull", "-a", "app", unit)
	pull.Env = t.env
	return pull.Output()
}

// forTerragrunt keeps the states on the local disk, which is the fastest backend.
func (c chains) forTerragrunt() files {
	tree := files{
		"module/main.tf": c.module("var.seed"),
		"root.hcl": `terraform { source = "${get_parent_terragrunt_dir()}/module" }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_env("STATE")}/${path_relative_to_include()}.tfstate" }
}
`}
	for _, u := range c.units() {
		text := `include "root" { path = find_in_parent_folders("root.hcl") }` + "\n"
		if u.upstream != "" {
			text += fmt.Sprintf("dependency \"upstream\" { config_path = \"../%s\" }\n", u.upstream)
		}
		seed := u.seed(func(string) string { return "${dependency.upstream.outputs.id}" })
		tree[u.name+"/terragrunt.hcl"] = text + fmt.Sprintf("inputs = { seed = %q }\n", seed)
	}
	return tree
}

func localState(_ context.Context, t *trial, unit string) ([]byte, error) {
	return os.ReadFile(t.path(stateDir, unit+".tfstate"))
}

// forEngine is the units with no links between them, each in its own directory.
func (c chains) forEngine() files {
	tree := files{}
	for _, u := range c.units() {
		tree[u.name+"/main.tf"] = c.module("var.seed")
		tree[u.name+"/terraform.tfvars"] = fmt.Sprintf("seed = %q\n", u.salt)
	}
	return tree
}

// forKapp is a Job for each unit, as one would write it by hand. It keeps its state in the engine's
// kubernetes backend, and reads its upstream's from there.
func (c chains) forKapp() files {
	text := `
apiVersion: v1
kind: ServiceAccount
metadata: {name: terraform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: terraform}
rules:
  - {apiGroups: ["", coordination.k8s.io], resources: [secrets, leases], verbs: [get, list, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: terraform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: terraform}
subjects: [{kind: ServiceAccount, name: terraform}]
`
	for _, u := range c.units() {
		module, rule := c.module("var.seed"), ""
		if u.upstream != "" {
			rule = ", kapp.k14s.io/change-rule: upsert after upserting " + u.upstream
			module = c.module(`"${var.seed}${data.terraform_remote_state.upstream.outputs.id}"`) + fmt.Sprintf(`data "terraform_remote_state" "upstream" {
  backend = "kubernetes"
  config  = { secret_suffix = %q, in_cluster_config = true }
}
`, u.upstream)
		}
		module += fmt.Sprintf(`terraform {
  backend "kubernetes" {
    secret_suffix     = %q
    in_cluster_config = true
  }
}
`, u.name)
		text += fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata:
  name: %[1]s
  annotations: {kapp.k14s.io/change-group: %[1]s%[2]s}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: terraform
      containers:
        - name: terraform
          image: %[3]s
          workingDir: /tmp
          command: [sh, -c, 'printf %%s "$MODULE" >main.tf && terraform init && %[6]s terraform apply -auto-approve -var seed=%[4]s']
          env:
            - {name: MODULE, value: %[5]q}
            - {name: KUBE_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
`, u.name, rule, os.Getenv("TFAPP_RUNNER_IMAGE"), u.salt, module, quietProviders)
	}
	return plainFiles(manifests(text))
}

func kubernetesBackendState(ctx context.Context, t *trial, unit string) ([]byte, error) {
	secret, err := t.cluster.of(secretKind, t.namespace).Get(ctx, "tfstate-default-"+unit, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	encoded, _, _ := unstructured.NestedString(secret.Object, "data", "tfstate")
	state, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(encoded)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(state)
}
