package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
)

// remote is the round trip of a user who is not on the API server's machine.
const remote = 20 * time.Millisecond

// The names of the steps that several workloads have.
const (
	create   = "create"
	redeploy = "redeploy"
	change   = "change one"
	inspect  = "inspect"
	plan     = "plan"
	erase    = "delete"
)

func manyObjects(s settings) workload {
	w := mixedObjects(s, s.size(1000))
	w.runs = 3
	w.targets = []target{
		faster(create, "tfapp", 2), faster(redeploy, "tfapp", 5), faster(change, "tfapp", 5),
		faster(inspect, "tfapp", 2), faster(erase, "tfapp", 2),
	}
	return w
}

func fewObjects(s settings) workload {
	w := mixedObjects(s, 10)
	w.runs = 5
	w.targets = []target{faster(create, "tfapp", 1.5), faster(redeploy, "tfapp", 2)}
	return w
}

// direct is a workload with no delay, where tfapp must not be slower at any step.
func direct(build func(settings) workload) func(settings) workload {
	return func(s settings) workload {
		w := build(s)
		w.roundTrip, w.targets = 0, nil
		for _, step := range w.stepNames() {
			w.targets = append(w.targets, faster(step, "tfapp", 1))
		}
		return w
	}
}

func mixedObjects(s settings, n int) workload {
	w := workload{title: fmt.Sprintf("%d objects: ConfigMaps, Secrets, ServiceAccounts, Roles and NetworkPolicies", n), roundTrip: remote}
	for _, d := range deployers {
		w.tools = append(w.tools, d.lifeCycle(s, n))
	}
	w.tools = append(w.tools, bareRequests(s.mixed(n, 1)))
	return w
}

// lifeCycle takes n objects from their creation to their deletion.
func (d deployer) lifeCycle(s settings, n int) tool {
	first, second := s.mixed(n, 1), s.mixed(n, 2)
	steps := []step{
		{name: create, files: d.lay(first), command: d.create, check: deployed(first)},
		{name: redeploy, files: d.lay(first), command: d.redeploy, check: deployed(first), spare: true},
		{name: change, files: d.lay(second), command: d.redeploy, check: deployed(second), spare: true},
		{name: inspect, command: d.inspect, check: prints(fmt.Sprint("object-", n-1)), spare: true},
		{name: erase, command: d.erase, check: gone(first)},
	}
	return tool{name: d.name, peer: d.peer, steps: slices.DeleteFunc(steps, func(s step) bool { return s.command == "" })}
}

// bareRequests is the floor: only the requests that the work needs, all at once, on a new connection.
func bareRequests(m manifests) tool {
	var objects []object
	parse := func(_ context.Context, t *trial) (err error) {
		objects, err = m.objects(t.namespace)
		return err
	}
	connected := func(work func(context.Context, client) error) action {
		return func(ctx context.Context, t *trial) error {
			kubeconfig, err := clientcmd.LoadFromFile(t.path(kubeconfigFile))
			if err != nil {
				return err
			}
			c, err := newClient(kubeconfig)
			if err != nil {
				return err
			}
			// Concurrent first requests would each open a connection of their own.
			if _, err := c.of(namespaceKind, "").Get(ctx, t.namespace, metav1.GetOptions{}); err != nil {
				return err
			}
			return work(ctx, c)
		}
	}
	eachKind := func(work func(context.Context, client, kind) error) action {
		return connected(func(ctx context.Context, c client) error {
			var group errgroup.Group
			for _, k := range kindsOf(objects) {
				group.Go(func() error { return work(ctx, c, k) })
			}
			return group.Wait()
		})
	}
	labelled := metav1.ListOptions{LabelSelector: objectLabel}
	return tool{name: "floor", steps: []step{
		{do: parse},
		{name: create, check: deployed(m), do: connected(func(ctx context.Context, c client) error {
			if err := c.apply(ctx, objects, []string{metav1.DryRunAll}); err != nil {
				return err
			}
			return c.apply(ctx, objects, nil)
		})},
		{name: redeploy, do: eachKind(func(ctx context.Context, c client, k kind) error {
			_, err := c.of(k, objects[0].GetNamespace()).List(ctx, labelled)
			return err
		})},
		{name: erase, check: gone(m), do: eachKind(func(ctx context.Context, c client, k kind) error {
			_, err := c.deleteAll(ctx, k, objects[0].GetNamespace(), labelled)
			return err
		})},
	}}
}

func oneDeployment(s settings) workload {
	const ready = "create, to ready"
	m := s.deployment("web", 1)
	// The kubelet's tick adds a second to a run or does not, so the median of a few says nothing.
	w := workload{title: "One Deployment. The event is its becoming available, as a watch sees it", runs: 15,
		targets: []target{atMost(ready, "tfapp", lag, 0.1), faster(ready, "tfapp", 1)}}
	for _, d := range deployers {
		w.tools = append(w.tools, tool{name: d.name, peer: d.peer, steps: []step{
			{name: ready, files: d.lay(m), command: d.ready, event: available, check: deployed(m)},
		}})
	}
	return w
}

// available tells when a Deployment first has an available replica.
func available(ctx context.Context, t *trial) (<-chan time.Time, error) {
	watch, err := t.cluster.of(deploymentKind, t.namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	at := make(chan time.Time, 1)
	go func() {
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if o, ok := event.Object.(*object); ok {
				if replicas, _, _ := unstructured.NestedInt64(o.Object, "status", "availableReplicas"); replicas > 0 {
					at <- time.Now()
					return
				}
			}
		}
	}()
	return at, nil
}
