package terraform

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"tfapp.dev/tfapp/pkg/apis"
	"tfapp.dev/tfapp/pkg/protocol"
)

const (
	// ContainerName is the runner's container.
	ContainerName = "runner"

	defaultTerraform = "1.15.5"
	defaultOpenTofu  = "1.11.5"
	// nobody has a passwd entry in the official images, which ssh insists on.
	nobody = 65534

	scratchDir = "/tfapp"
)

// Pod is the part of a Terraform's spec that shapes its runner's pod.
type Pod struct {
	Image          string `json:"image"`
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// CacheClaim holds the provider cache, if there is one.
	CacheClaim string `json:"cacheClaim,omitempty"`
	// Env has the variables that only a kubelet can fill in, such as a fieldRef.
	Env      []corev1.EnvVar `json:"env,omitempty"`
	Template apis.Tree       `json:"template,omitempty"`
}

// OfficialImage names the image that an engine's makers publish. Either argument may be empty.
func OfficialImage(engine apis.Engine, version string) string {
	if engine == apis.EngineOpenTofu {
		return "ghcr.io/opentofu/opentofu:" + cmp.Or(version, defaultOpenTofu)
	}
	return "docker.io/hashicorp/terraform:" + cmp.Or(version, defaultTerraform)
}

// PodFor picks the pod's settings out of a spec. image is for a spec that names none.
func PodFor(spec *apis.TerraformSpec, image string) Pod {
	pod := Pod{Image: cmp.Or(spec.Image, image, OfficialImage(spec.Engine, spec.EngineVersion)), ServiceAccount: spec.ServiceAccountName, Template: spec.PodTemplate}
	for _, variable := range spec.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef == nil && from.ConfigMapKeyRef == nil {
			pod.Env = append(pod.Env, variable)
		}
	}
	return pod
}

// Spec builds the pod for a Job. Before the user's template, it passes Pod Security `restricted`.
// It has no ServiceAccount unless the user names one.
func (p Pod) Spec(namespace, job string) (*corev1.PodTemplateSpec, error) {
	base := corev1.PodTemplateSpec{
		// An injected sidecar would hold the pod open after the runner has ended.
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"sidecar.istio.io/inject": "false"}},
		Spec: corev1.PodSpec{
			ServiceAccountName:            p.ServiceAccount,
			AutomountServiceAccountToken:  new(true),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64((protocol.StopTimeout + time.Minute) / time.Second)),
			NodeSelector:                  map[string]string{corev1.LabelOSStable: "linux"},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), RunAsGroup: new(int64(nobody)), FSGroup: new(int64(nobody)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Volumes: []corev1.Volume{{Name: "tfapp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name:                     ContainerName,
				Image:                    p.Image,
				Env:                      append([]corev1.EnvVar{{Name: "HOME", Value: protocol.PodHomeDir}}, p.Env...),
				VolumeMounts:             []corev1.VolumeMount{{Name: "tfapp", MountPath: scratchDir}},
				TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
	base.Annotations = map[string]string{
		// An autoscaler that drains the node would interrupt the apply.
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
		"karpenter.sh/do-not-disrupt":                    "true",
	}
	mountCache(&base.Spec, p.CacheClaim)
	pod, err := p.patch(&base)
	if err != nil {
		return nil, fmt.Errorf("podTemplate: %w", err)
	}
	runner := slices.IndexFunc(pod.Spec.Containers, isRunner)
	if runner < 0 {
		return nil, fmt.Errorf("podTemplate removes the container %s", ContainerName)
	}
	for _, container := range pod.Spec.Containers {
		if container.Image == "" {
			return nil, fmt.Errorf("podTemplate: container %q has no image; the runner's container is called %s", container.Name, ContainerName)
		}
	}
	// A restarted container could apply twice.
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.Containers[runner].Args = []string{protocol.RunnerCommand, namespace, job}
	return pod, nil
}

// launchable is Spec with a command and the nodes that can run it. Unlike Spec, it needs a runner at hand.
func (p Pod) launchable(namespace, job string) (*corev1.PodTemplateSpec, error) {
	payloads, err := Payloads()
	if err != nil {
		return nil, err
	}
	pod, err := p.Spec(namespace, job)
	if err != nil {
		return nil, err
	}
	pod.Spec.Containers[slices.IndexFunc(pod.Spec.Containers, isRunner)].Command = []string{"sh", "-c", stub(payloads), "tfapp"}
	keepTo(slices.Sorted(maps.Keys(payloads)), &pod.Spec)
	return pod, nil
}

func isRunner(container corev1.Container) bool { return container.Name == ContainerName }

// keepTo confines a pod to some architectures. A template's own terms are alternatives, so each is narrowed.
func keepTo(architectures []string, pod *corev1.PodSpec) {
	pod.Affinity = cmp.Or(pod.Affinity, &corev1.Affinity{})
	pod.Affinity.NodeAffinity = cmp.Or(pod.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := &pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = cmp.Or(*required, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}})
	fits := corev1.NodeSelectorRequirement{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: architectures}
	terms := (*required).NodeSelectorTerms
	for i := range terms {
		terms[i].MatchExpressions = append(terms[i].MatchExpressions, fits)
	}
}

func (p Pod) patch(base *corev1.PodTemplateSpec) (*corev1.PodTemplateSpec, error) {
	if len(p.Template) == 0 {
		return base, nil
	}
	// Both sides go through JSON, so that the merge sees numbers of one type and may change the trees.
	original, err := json.Marshal(base)
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(p.Template)
	if err != nil {
		return nil, err
	}
	merged, err := strategicpatch.StrategicMergePatch(original, patch, base)
	if err != nil {
		return nil, err
	}
	var tree apis.Tree
	if err := json.Unmarshal(merged, &tree); err != nil {
		return nil, err
	}
	return apis.Decode[corev1.PodTemplateSpec](tree)
}
