package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/resources"
)

// Pod is a Kubernetes pod. Its namespace serves as both its role and its framework.
type Pod struct {
	Namespace, Name string
	// Resources is what the scheduler counts for it: its effective requests, and one of "pods".
	Resources resources.Resources
	// Constraints are its node selector, required node affinity and tolerations, as tests on a [Node]'s agent.
	Constraints domain.Constraints
	Priority    int
	// Node is the node that it is or was bound to, or empty.
	Node allocator.AgentID
	// Ended is true if it has succeeded or failed. It then holds nothing.
	Ended bool
	// Deleted is zero unless it is being deleted. It is then the end of its grace period, which lasts for Grace.
	// Such a pod holds its room until it is gone, and is given none if it has no node.
	Deleted time.Time
	Grace   time.Duration
	// BelongsToNode is true for a DaemonSet's pod and a static pod, which run on one node or nowhere.
	BelongsToNode bool
	// NeverPreempts is true if no other pod may be evicted for it.
	NeverPreempts bool
	// Group names the pods of its namespace that it must start with, if any, and GroupMin is how many of them must run.
	// Zero means all. See [Jobs].
	Group    string
	GroupMin int
	// GPUMemory is the mebibytes of one GPU that it asks for. Resources has the whole GPU until [SizeGPUs] has cut it.
	GPUMemory int
	// Started is when its node took it on, and Finished when its last container ended. Each is zero if it is not known.
	Created, Started, Finished time.Time
}

func (p Pod) id() string { return p.Namespace + "/" + p.Name }

// Waits reports whether the pod still needs a node.
func (p Pod) Waits() bool { return p.Node == "" && !p.Ended && p.Deleted.IsZero() }

// Request returns the request that would place the pod, whether or not it waits. Its id is "namespace/name".
func (p Pod) Request() allocator.Request {
	return allocator.Request{
		ID: allocator.RequestID(p.id()), Framework: allocator.FrameworkID(p.Namespace), Role: p.Namespace,
		Shape: p.Resources.Quantities(), Constraints: p.Constraints, Priority: p.Priority,
	}
}

// Allocation returns what the pod holds, and false if it waits or has ended. Its id is "namespace/name".
// As in Kubernetes, a pod holds its resources from when it is bound, though it may not run yet.
// One that belongs to its node is protected from eviction.
func (p Pod) Allocation() (allocator.Allocation, bool) {
	if p.Node == "" || p.Ended {
		return allocator.Allocation{}, false
	}
	return allocator.Allocation{
		ID: allocator.AllocationID(p.id()), Framework: allocator.FrameworkID(p.Namespace), Role: p.Namespace,
		Agent: p.Node, Resources: p.Resources, Priority: p.Priority, Protected: p.BelongsToNode,
	}, true
}

// ReadPods reads one file with a [PodReader].
func ReadPods(file io.Reader) (pods []Pod, warnings []string, err error) {
	var r PodReader
	if err := r.Read(file); err != nil {
		return nil, nil, err
	}
	pods, warnings = r.Pods()
	return pods, warnings, nil
}

// PodReader gathers the pods of several files. The zero value is ready to use.
type PodReader struct {
	converter
	gatheredPods
	constraints dump.Shared[domain.Constraints]
}

// Read adds the pods in what "kubectl get pods -A" prints as JSON or YAML, and notes the size
// of each PodGroup among them. After an error it has added none.
func (r *PodReader) Read(file io.Reader) error {
	if r.constraints == nil {
		r.converter = newConverter()
		r.constraints = dump.Shared[domain.Constraints]{}
	}
	return readList(file, podKind, &r.gatheredPods, r.pod)
}

// Pods returns the pods in the order given. Each warning counts the pods that it is about.
func (r *PodReader) Pods() (pods []Pod, warnings []string) {
	pods = slices.Clone(r.items)
	minMembers := map[string]int{}
	for _, group := range r.podGroups {
		minMembers[group.id] = group.minMember
	}
	tally := r.tally.Clone()
	for i := range pods {
		p := &pods[i]
		if p.Group == "" {
			continue
		}
		p.GroupMin = cmp.Or(minMembers[p.groupID()], p.GroupMin)
		if p.GroupMin == 0 && !p.Ended {
			tally.Add("pods whose PodGroup is not listed, so that all of the group must start together", p.id())
		}
	}
	return pods, tally.Warnings()
}

func (r *PodReader) pod(o *podObject) (Pod, error) {
	pod := Pod{
		Namespace: o.Metadata.Namespace, Name: o.Metadata.Name,
		Priority: int(o.Spec.Priority), NeverPreempts: o.Spec.PreemptionPolicy == "Never", Node: o.Spec.NodeName,
		Created: o.Metadata.Created.Time, Started: o.Status.Started.Time,
		Deleted: o.Metadata.Deleted.Time, Grace: time.Duration(max(o.Metadata.GraceSeconds, 0)) * time.Second,
	}
	if err := resources.ValidateRole(pod.Namespace); err != nil {
		return pod, err
	}
	if pod.Ended = o.Status.Phase == "Succeeded" || o.Status.Phase == "Failed"; pod.Ended {
		pod.Finished = o.Status.finished()
	}
	marks, err := marksOf(&o.Metadata)
	if err != nil {
		return pod, err
	}
	pod.BelongsToNode = o.Metadata.isOwnedBy("DaemonSet") || o.Metadata.isOwnedBy("Node") || marks.Mirror != ""
	if pod.Group, pod.GroupMin, err = marks.group(o); err != nil {
		return pod, err
	}
	gpu, err := r.size(&pod, o, marks)
	if err != nil {
		return pod, err
	}
	pod.Constraints, err = r.placement(&o.Spec, gpu)
	if errors.Is(err, errTooIntricate) {
		r.tally.Add("pods whose node affinity and tolerations are too large, which may go to any node", pod.id())
	} else if err != nil {
		return pod, err
	}
	for _, gap := range podGaps {
		if gap.holds(o) {
			r.tally.Add(gap.warning, pod.id())
		}
	}
	return pod, nil
}

// size sets what a pod takes, and returns the kind of GPU that it asks for, if any.
func (r *PodReader) size(pod *Pod, o *podObject, marks marks) (gpu string, err error) {
	requests, err := r.effectiveRequests(&o.Spec)
	if err != nil {
		return "", err
	}
	if marks.reservesGPU(pod.Namespace) {
		requests = requests.With(nvidiaGPU, 0)
	}
	if pod.Resources, err = r.convert(requests.With(podSlots, resources.Unit)); err != nil {
		return "", err
	}
	if marks.GPUFraction == "" && marks.GPUMemory == "" {
		return gpuKind(requests), nil
	}
	return nvidiaGPU, r.shareGPU(pod, marks)
}

// effectiveRequests follows Kubernetes's rule. Init containers run one by one, each beside the sidecars
// that started before it. Then the containers run beside all sidecars. The pod needs the most that any
// of those stages does, unless it has requests of its own, and its overhead on top.
func (r *PodReader) effectiveRequests(spec *podSpec) (amounts, error) {
	if len(spec.InitContainers)+len(spec.Containers) > maxEntries {
		return amounts{}, fmt.Errorf("it has more than %d containers", maxEntries)
	}
	var running, most amounts
	for _, c := range spec.InitContainers {
		own, err := r.requests(c)
		if err != nil {
			return amounts{}, err
		}
		most = most.Max(running.Add(own))
		if c.RestartPolicy == "Always" {
			running = running.Add(own)
		}
	}
	for _, c := range spec.Containers {
		own, err := r.requests(c)
		if err != nil {
			return amounts{}, err
		}
		running = running.Add(own)
	}
	most, err := r.overlay(most.Max(running), spec.podLevel())
	if err != nil {
		return amounts{}, err
	}
	overhead, err := r.overlay(amounts{}, spec.Overhead)
	return most.Add(overhead), err
}

// requests takes a limit for a missing request, as the API server does when it admits a pod.
func (r *PodReader) requests(c container) (amounts, error) {
	for name := range c.Resources.Requests {
		delete(c.Resources.Limits, name)
	}
	limited, err := r.overlay(amounts{}, c.Resources.Limits)
	if err != nil {
		return amounts{}, err
	}
	return r.overlay(limited, c.Resources.Requests)
}

// placement returns the constraints of a pod that asks for a kind of GPU, or for none.
func (r *PodReader) placement(spec *podSpec, gpu string) (domain.Constraints, error) {
	allowed, err := selecting(spec.NodeSelector)
	if err != nil {
		return domain.Constraints{}, err
	}
	affinity, err := spec.Affinity.Node.Required.choice()
	if err != nil {
		return domain.Constraints{}, err
	}
	for _, more := range []choice{affinity, withGPU(gpu), tolerating(spec.Tolerations)} {
		if allowed, err = allowed.and(more); err != nil {
			return domain.Constraints{}, err
		}
	}
	return r.constraints.Get(allowed.key(), allowed.compile)
}

// withGPU keeps a pod from the other maker's GPUs, which are "gpus" too. An agent that does not tell its kind will do.
func withGPU(kind string) choice {
	other := nvidiaGPU
	switch kind {
	case "":
		return anyNode
	case nvidiaGPU:
		other = amdGPU
	}
	return allOf(domain.Test{On: domain.Attribute(gpuAttribute), Test: domain.NotEquals, Value: other})
}
