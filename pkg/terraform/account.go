package terraform

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/state"
)

// authorize gives the pod's account its rights.
func (j *job) authorize(ctx context.Context) error {
	// The API server lets a deployer bind only a Role that it can read and could grant.
	role, err := j.applyRole(ctx)
	if err != nil || role.UID == j.bound {
		return err
	}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: j.meta(),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kube.Roles.Kind, Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: j.store.Namespace, Name: j.account()}},
	}
	binding.OwnerReferences = ownedBy(kube.Roles, &role.ObjectMeta)
	if _, err = kube.Typed[rbacv1.RoleBinding](j.runners.client, kube.RoleBindings, j.store.Namespace).Apply(ctx, binding); err == nil {
		j.bound = role.UID
	}
	return err
}

func (j *job) account() string { return j.object.Spec.Template.Spec.ServiceAccountName }

func (j *job) applyAccount(ctx context.Context) error {
	if j.account() != j.object.Name {
		return nil
	}
	accounts := kube.Typed[corev1.ServiceAccount](j.runners.client, kube.ServiceAccounts, j.store.Namespace)
	_, err := accounts.Apply(ctx, &corev1.ServiceAccount{ObjectMeta: j.meta()})
	return err
}

func (j *job) applyRole(ctx context.Context) (*rbacv1.Role, error) {
	granted := rights{
		Order: j.orderBlob().Name,
		Read:  slices.Concat(j.orderBlob().Names(j.read), j.store.Blob().Names(j.read)),
		Write: j.reportBlob().Names(j.room.Report),
	}
	if j.planFrom != "" {
		granted.Read = append(granted.Read, state.Store{Name: j.planFrom}.Blob().Names(j.read)...)
	}
	if j.head != nil {
		granted.Write, granted.Lease = append(granted.Write, j.store.Blob().Names(j.room.State)...), j.store.Lock().Name
	}
	return kube.Typed[rbacv1.Role](j.runners.client, kube.Roles, j.store.Namespace).Apply(ctx, &rbacv1.Role{ObjectMeta: j.meta(), Rules: granted.rules()})
}

// meta is for the objects that give the runner its rights. Once it may write they belong to the state,
// so that a runner whose Job is deleted can still save.
func (j *job) meta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: j.object.Name, Labels: labels.Set{JobLabel: j.object.Name}}
	if meta.OwnerReferences = ownedBy(kube.Jobs, &j.object.ObjectMeta); j.head != nil {
		meta.OwnerReferences = ownedBy(kube.Secrets, &j.head.ObjectMeta)
	}
	return meta
}
