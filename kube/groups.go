package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/internal/input"
)

const (
	podGroupKind = "PodGroup"
	// groupInfix keeps the id of a group apart from those of pods, whose names have no colon.
	groupInfix = "/group:"
)

// podGroupSpec is that of a PodGroup of Volcano, KAI or the scheduler plug-ins, or of Kubernetes's own.
type podGroupSpec struct {
	MinMember int32 `json:"minMember"`
	Policy    struct {
		Gang struct {
			MinCount int32 `json:"minCount"`
		} `json:"gang"`
	} `json:"schedulingPolicy"`
}

func (s podGroupSpec) minMember() int { return int(max(s.MinMember, s.Policy.Gang.MinCount, 1)) }

type podGroup struct {
	id        string
	minMember int
}

// group returns the name of a pod's group, and how many must run as far as the pod itself tells.
func (m marks) group(o *podObject) (name string, least int, err error) {
	own := input.Literal(o.Spec.SchedulingGroup.Name)
	name = string(cmp.Or(m.KueueGroup, m.VolcanoGroup, m.VolcanoOwnGroup, m.KAIGroup, m.PluginGroup, own))
	if name == "" {
		return "", 0, nil
	}
	if !isLabel(name, "") || len(o.Metadata.Namespace+groupInfix+name) > input.MaxName {
		return "", 0, fmt.Errorf("its group %s is not a name as Kubernetes allows them", input.Quote(name))
	}
	least, err = count("the size of its group", cmp.Or(m.KueueCount, m.VolcanoMin))
	// Volcano and KAI give each pod a group. Those of a Deployment or of Kubernetes's own Job still start one by one.
	startsAlone := o.Metadata.isOwnedBy("ReplicaSet") || slices.Contains(o.Metadata.Owners, owner{"batch/v1", "Job"})
	if least == 0 && startsAlone {
		least = 1
	}
	return name, least, err
}

func (p Pod) groupID() string { return p.Namespace + "/" + p.Group }

// Job is what starts as one: a single pod, or the pods of a group.
type Job struct {
	// Pods are in the order of the request's Parts, which it has only for a group whose pods differ.
	Pods []Pod
	// Request would place the job, at the highest priority of its pods.
	// Its id is "namespace/name" for a single pod, and "namespace/group:name" for a group.
	Request allocator.Request
	// Running is what each of the pods holds, if they are bound. A group is evicted as one.
	Running []allocator.Allocation
}

// part is the pods of a job that have the same resources and constraints.
type part struct {
	name string
	pods []Pod
	// least is how many of them the job can start with.
	least int
}

// maxParts is the allocator's bound.
const maxParts = 16

// Jobs gathers pods into jobs, in the order of their first pods. A group's pods that are bound form one job,
// and those that wait another, which needs only what the bound ones lack of GroupMin.
// A pod is a job by itself if it has ended, is being deleted, belongs to its node, or needs no other.
func Jobs(pods []Pod) (jobs []Job, warnings []string) {
	type key struct {
		group string
		waits bool
	}
	members := map[key][]Pod{}
	for _, pod := range pods {
		if pod.isMember() {
			k := key{pod.groupID(), pod.Waits()}
			members[k] = append(members[k], pod)
		}
	}
	var tally dump.Tally
	done := map[key]bool{}
	for _, pod := range pods {
		k := key{pod.groupID(), pod.Waits()}
		switch {
		case !pod.isMember():
			jobs = append(jobs, single(pod))
		case !done[k]:
			done[k] = true
			bound := 0
			if k.waits {
				bound = len(members[key{group: k.group}])
			}
			jobs = append(jobs, groupJobs(members[k], bound, &tally)...)
		}
	}
	return jobs, tally.Warnings()
}

func (p Pod) isMember() bool {
	return p.Group != "" && !p.Ended && p.Deleted.IsZero() && !p.BelongsToNode
}

func single(pod Pod) Job {
	job := Job{Pods: []Pod{pod}, Request: pod.Request()}
	if held, holds := pod.Allocation(); holds {
		job.Running = []allocator.Allocation{held}
	}
	return job
}

// groupJobs takes some pods of a group, and how many others of it are bound.
func groupJobs(pods []Pod, bound int, tally *dump.Tally) (jobs []Job) {
	first := pods[0]
	least := cmp.Or(first.GroupMin, bound+len(pods)) - bound
	if least > len(pods) && first.Waits() {
		tally.Add("pod groups with fewer pods than they need, which start with those that they have", first.groupID())
	}
	least = min(least, len(pods))
	if least > 1 {
		if parts, fit := partsOf(pods, least); fit {
			return []Job{gangOf(parts)}
		}
		tally.Add("pod groups with over 16 sorts of pod, whose pods start one by one", first.groupID())
	}
	for _, pod := range pods {
		jobs = append(jobs, single(pod))
	}
	return jobs
}

// partsOf sorts pods into parts. Each part must start one pod, and the earliest parts what that lacks of least.
func partsOf(pods []Pod, least int) (parts []part, fit bool) {
	for _, pod := range pods {
		i := slices.IndexFunc(parts, func(p part) bool {
			return p.pods[0].Resources.Equal(pod.Resources) && p.pods[0].Constraints.Equal(pod.Constraints)
		})
		if i < 0 {
			i = len(parts)
			parts = append(parts, part{})
		}
		if i == maxParts {
			return nil, false
		}
		parts[i].pods = append(parts[i].pods, pod)
	}
	lacking := max(least-len(parts), 0)
	for i := range parts {
		p := &parts[i]
		p.least = min(1+lacking, len(p.pods))
		lacking -= p.least - 1
		if len(parts) > 1 {
			p.name = "part-" + strconv.Itoa(i+1)
		}
	}
	return parts, true
}

func gangOf(parts []part) (job Job) {
	for _, p := range parts {
		job.Pods = append(job.Pods, p.pods...)
	}
	job.Request = gangRequest(parts)
	job.Request.Priority = slices.MaxFunc(job.Pods, byPriority).Priority
	job.Running = gangAllocations(string(job.Request.ID), parts)
	return job
}

func byPriority(a, b Pod) int { return cmp.Compare(a.Priority, b.Priority) }

func gangRequest(parts []part) allocator.Request {
	first := parts[0].pods[0]
	request := allocator.Request{
		ID:        allocator.RequestID(first.Namespace + groupInfix + first.Group),
		Framework: allocator.FrameworkID(first.Namespace), Role: first.Namespace, Gang: true,
	}
	if len(parts) == 1 {
		only := parts[0].requested()
		request.Shape, request.Constraints = only.Shape, only.Constraints
		request.Count, request.MinCount = only.Count, only.MinCount
		return request
	}
	for _, p := range parts {
		request.Parts = append(request.Parts, p.requested())
	}
	return request
}

func (p part) isElastic() bool { return p.least < len(p.pods) }

func (p part) requested() allocator.Part {
	like := p.pods[0]
	requested := allocator.Part{
		Name: p.name, Shape: like.Resources.Quantities(), Constraints: like.Constraints, Count: len(p.pods),
	}
	if p.isElastic() {
		requested.MinCount = p.least
	}
	return requested
}

func gangAllocations(group string, parts []part) (all []allocator.Allocation) {
	isElastic := slices.ContainsFunc(parts, part.isElastic)
	for _, p := range parts {
		for _, pod := range p.pods {
			held, holds := pod.Allocation()
			if !holds {
				continue
			}
			held.Group, held.Part = group, p.name
			if isElastic {
				held.MinCount = p.least
			}
			all = append(all, held)
		}
	}
	return all
}
