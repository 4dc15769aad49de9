package deploy

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"tfapp.dev/tfapp/pkg/diff"
	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/terraform"
	"tfapp.dev/tfapp/pkg/value"
)

var verbsFor = map[diff.Action][]string{
	diff.Read:    {"watch"},
	diff.Update:  {"watch", "patch"},
	diff.Create:  {"watch", "patch", "create"},
	diff.Replace: {"watch", "patch", "create", "delete"},
}

// permissions lists the rights that applying the plan takes.
func (p *pipeline) permissions() []kube.Permission {
	var needed []kube.Permission
	if p.selector() == "" {
		needed = recordPermissions(p.Client.Namespace)
	}
	forTerraform := func(namespace string) {
		needed = append(needed, terraformPermissions(namespace)...)
		if p.runners.InJobs() {
			needed = append(needed, terraform.JobPermissions(namespace)...)
		}
	}
	for key, step := range p.upserts.steps {
		node := p.objectNodes[key]
		if node.spec != nil {
			forTerraform(key.Namespace)
		}
		needed = append(needed, node.resource.Permissions(key.Namespace, verbsFor[step.entry.Object.Action]...)...)
	}
	for key, step := range p.removals.steps {
		switch removal, plain := step.node.(*removal); {
		case !plain:
			forTerraform(key.Namespace)
		case removal.orphans():
			needed = append(needed, removal.resource.Permissions(key.Namespace, "patch")...)
		default:
			needed = append(needed, removal.resource.Permissions(key.Namespace, "delete", "watch")...)
		}
	}
	if p.needsCRD() {
		needed = append(needed, kube.CRDs.Permissions("", "create", "patch", "list", "watch")...)
	}
	return needed
}

func recordPermissions(namespace string) []kube.Permission {
	return slices.Concat(
		kube.ConfigMaps.Permissions(namespace, "get", "create", "patch", "delete"),
		kube.Leases.Permissions(namespace, "get", "create", "update", "delete"),
	)
}

func terraformPermissions(namespace string) []kube.Permission {
	return slices.Concat(
		kube.Terraforms.Permissions(namespace, "get", "list", "watch", "create", "patch", "patch status", "delete"),
		terraform.StatePermissions(namespace),
	)
}

// PlannerRules let a user plan with --runner local, and inspect, in one namespace. The right to list
// the kinds in the app's manifests comes on top.
func PlannerRules() []rbacv1.PolicyRule { return policyRules(readPermissions()) }

// DeployerRules let a user deploy Terraforms in one namespace. The rights to the kinds in the app's
// manifests come on top.
func DeployerRules() []rbacv1.PolicyRule {
	return policyRules(slices.Concat(readPermissions(), recordPermissions(""), terraformPermissions(""), terraform.JobPermissions(""),
		terraform.HeadStartPermissions(""), kube.ConfigMaps.Permissions("", "watch"),
		kube.Pods.Permissions("", "get exec"), kube.Roles.Permissions("", "get")))
}

func readPermissions() []kube.Permission {
	return slices.Concat(
		kube.ConfigMaps.Permissions("", "get", "list"), kube.Secrets.Permissions("", "get", "list"),
		kube.Terraforms.Permissions("", "get", "list"), kube.Leases.Permissions("", "get"),
		kube.ServiceAccounts.Permissions("", "get"), kube.Jobs.Permissions("", "list"),
		kube.Pods.Permissions("", "list", "get log"), kube.Events.Permissions("", "list"),
	)
}

// policyRules gathers permissions into one rule per resource.
func policyRules(permissions []kube.Permission) (rules []rbacv1.PolicyRule) {
	for _, permission := range permissions {
		resource := permission.Resource
		if permission.Subresource != "" {
			resource += "/" + permission.Subresource
		}
		i := slices.IndexFunc(rules, func(rule rbacv1.PolicyRule) bool { return rule.Resources[0] == resource })
		if i < 0 {
			i, rules = len(rules), append(rules, rbacv1.PolicyRule{APIGroups: []string{permission.Group}, Resources: []string{resource}})
		}
		rules[i].Verbs = value.Union(rules[i].Verbs, []string{permission.Verb})
	}
	return rules
}
