package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"tfapp.dev/tfapp/pkg/kube"
	"tfapp.dev/tfapp/pkg/resources"
	"tfapp.dev/tfapp/pkg/state"
	"tfapp.dev/tfapp/pkg/terraform"
)

// LogOptions picks logs and their lines.
type LogOptions struct {
	kube.LogOptions
	// Object narrows the logs to those of NAME or Kind/NAME, perhaps after NAMESPACE/.
	Object string
	// Pods and Containers narrow them by name, as resources.MatchesName does.
	Pods, Containers []string
}

func (o LogOptions) wants(pod *corev1.Pod, container string) bool {
	// Only the runner masks what it prints.
	if isRunner(pod) && container != terraform.ContainerName {
		return false
	}
	return resources.MatchesName(o.Pods, pod.Name) && resources.MatchesName(o.Containers, container)
}

// logSource is an object that has logs.
type logSource struct {
	key      resources.Key
	selector kube.Selector
	pods     []*corev1.Pod
	// finished are the runners that only wait to be removed.
	finished []types.UID
	// saved is the log of a Terraform's last run, if none is under way.
	saved string
}

// Logs passes the logs of the app's workloads and Terraforms to line, each line with the name of its source.
// To follow them, it calls line from many goroutines, for later pods too, until ctx ends.
func (a *App) Logs(ctx context.Context, options LogOptions, line func(source, text string)) error {
	sources, err := a.findLogs(ctx, options)
	if err != nil {
		return err
	}
	wants := func(pod *corev1.Pod, container string) bool {
		return options.wants(pod, container) && !slices.ContainsFunc(sources, func(s logSource) bool { return slices.Contains(s.finished, pod.UID) })
	}
	logs := a.newPodLogs(wants, func(pod *corev1.Pod, container, text string) {
		line(a.sourceName(pod.Namespace, containerName(sources, pod, container)), text)
	})
	found := false
	for _, source := range sources {
		found = found || source.saved != ""
		for _, text := range lastLines(source.saved, options.Tail) {
			line(a.sourceName(source.key.Namespace, source.key.Name), text)
		}
		for _, pod := range source.pods {
			for _, container := range startedContainers(pod) {
				logs.readContainer(ctx, pod, container, options.LogOptions)
				if !options.Follow {
					logs.running.Wait() // one after the other, so that each reads as a whole
				}
			}
		}
	}
	if options.Follow {
		// Only now, because a pod that a watch finds is taken to be new, and is read from its start.
		for _, source := range sources {
			logs.watch(ctx, source.key.Namespace, source.selector)
		}
		logs.running.Wait()
	} else if !found && len(logs.streams) == 0 {
		a.emit(Warning, resources.Key{}, "there are no logs: no such container has started and no Terraform has run")
	}
	if logs.incomplete.Load() {
		return errors.New("some logs could not be read")
	}
	return context.Cause(ctx)
}

func (a *App) findLogs(ctx context.Context, options LogOptions) ([]logSource, error) {
	inv, err := a.inventory(ctx, reach{})
	if err != nil {
		return nil, err
	}
	keys := inv.sortedKeys()
	if name := options.Object; name != "" {
		if keys = slices.DeleteFunc(keys, func(key resources.Key) bool { return !answersTo(key, name) }); len(keys) == 0 {
			return nil, fmt.Errorf("app %s has no object %s; `tfapp inspect` lists those it has", a.Name, name)
		}
	}
	var mu sync.Mutex
	var sources []logSource
	err = each(keys, func(key resources.Key) error {
		selector, ok := a.podsOf(inv, key)
		if !ok {
			return nil
		}
		pods, err := a.Client.Pods(key.Namespace).List(ctx, selector)
		if err != nil {
			return fmt.Errorf("finding the pods of %s: %w", key, err)
		}
		source := logSource{key: key, selector: selector}
		for _, pod := range pods {
			if isRunner(pod) && a.hasFinished(ctx, pod) {
				source.finished = append(source.finished, pod.UID)
			} else {
				source.pods = append(source.pods, pod)
			}
		}
		if current := inv.states[key].State; current != nil && len(source.pods)+len(options.Pods)+len(options.Containers) == 0 {
			source.saved = current.Log
		}
		mu.Lock()
		defer mu.Unlock()
		sources = append(sources, source)
		return nil
	})
	slices.SortFunc(sources, func(a, b logSource) int { return a.key.Compare(b.key) })
	return sources, err
}

func answersTo(key resources.Key, name string) bool {
	name = strings.TrimPrefix(name, key.Namespace+"/")
	return name == key.Name || strings.EqualFold(name, key.Kind+"/"+key.Name)
}

// podsOf selects the pods of a workload, or the runner that is at work on a Terraform.
func (a *App) podsOf(inv *inventory, key resources.Key) (kube.Selector, bool) {
	if !is(key, kube.Terraforms) {
		return kube.PodsOf(inv.objects[key])
	}
	runner := labels.Set{terraform.RunnerLabel: string(a.Label()), state.OfLabel: kube.ShortName(key.Name)}
	return kube.Selector{Labels: runner.String(), Fields: "status.phase=" + string(corev1.PodRunning)}, true
}

func isRunner(pod *corev1.Pod) bool { return pod.Labels[terraform.RunnerLabel] != "" }

// hasFinished reports whether a runner's pod is about to go. It outlives its Job for a moment.
func (a *App) hasFinished(ctx context.Context, runner *corev1.Pod) bool {
	if runner.DeletionTimestamp != nil {
		return true
	}
	// tfapp's roles may list Jobs, but not get them.
	jobs, err := a.Client.Metadata(kube.Jobs, runner.Namespace).List(ctx, kube.Named(runner.Labels[terraform.JobLabel]))
	return len(jobs) == 0 && err == nil
}

// containerName names a runner after its Terraform, and any other container after its pod.
func containerName(sources []logSource, pod *corev1.Pod, container string) string {
	if isRunner(pod) {
		for _, source := range sources {
			if kube.ShortName(source.key.Name) == pod.Labels[state.OfLabel] {
				return source.key.Name
			}
		}
	}
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1 {
		return pod.Name + "/" + container
	}
	return pod.Name
}

func (a *App) sourceName(namespace, name string) string {
	if namespace == a.Client.Namespace {
		return name
	}
	return namespace + "/" + name
}

// lastLines splits a log, and keeps its last lines if there is a count.
func lastLines(log string, count *int) []string {
	if log == "" {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(log, "\n"), "\n")
	if count != nil {
		lines = lines[max(0, len(lines)-*count):]
	}
	return lines
}
