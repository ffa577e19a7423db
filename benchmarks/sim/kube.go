package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/dump"
	"github.com/allot/allot/kube"
	"github.com/allot/allot/resources"
)

// WithNodes returns the scenario with an agent added for each node. A cordoned one is inactive.
func (s Scenario) WithNodes(nodes []kube.Node) Scenario {
	var tally dump.Tally
	s.Agents = slices.Clone(s.Agents)
	for _, node := range nodes {
		s.addAgent(agentsOf(node.Agent, !node.Cordoned), &tally)
	}
	return s.warned(&tally)
}

// WithPods returns the scenario with a task added for each pod and a gang for each group, to be placed anew. Each
// namespace is a role, with one framework that works [ByRequests], and any settings get [kube.Settings] on top.
// Add the agents first: if none has "pods" or "disk", no task needs that.
//
// The first pod's creation is the start of the run. A pod that belongs to its node is there from the start.
// One that has ended or is being deleted runs for as long as it did, and any other for ever.
func (s Scenario) WithPods(pods []kube.Pod) Scenario {
	var first time.Time
	for _, pod := range pods {
		if first.IsZero() || !pod.Created.IsZero() && pod.Created.Before(first) {
			first = pod.Created
		}
	}
	if !first.IsZero() {
		s.Origin = first.Sub(time.Unix(0, 0))
	}
	c := newPodConverter(s)
	pods = c.sized(pods)
	for i, pod := range pods {
		pods[i] = unbound(pod)
	}
	for _, job := range c.jobs(pods) {
		tasks := c.tasks(job)
		for _, pod := range job.Pods {
			if pod.Ended {
				tasks.RunTime = Fixed(c.runTime(pod))
			}
			if pod.Ended || !pod.BelongsToNode {
				tasks.Start = max(tasks.Start, pod.Created.Sub(first))
			}
		}
		c.add(job, tasks)
	}
	return c.finish()
}

// unbound returns a pod as it is to be placed anew.
func unbound(pod kube.Pod) kube.Pod {
	if !pod.Ended && !pod.Deleted.IsZero() && pod.Node != "" {
		pod.Ended, pod.Finished = true, pod.Deleted
	}
	if pod.Ended || !pod.BelongsToNode {
		pod.Node = ""
	}
	return pod
}

// WithBoundPods is like [Scenario.WithPods], but starts from the moment of the dump: a pod that is bound runs on its
// node, one that waits arrives at once, and one that has ended is left out.
// One that is being deleted ends after its Grace.
func (s Scenario) WithBoundPods(pods []kube.Pod) Scenario {
	c := newPodConverter(s)
	pods = c.sized(slices.DeleteFunc(slices.Clone(pods), func(pod kube.Pod) bool { return pod.Ended }))
	slices.SortStableFunc(pods, func(a, b kube.Pod) int { return a.Created.Compare(b.Created) })
	for _, job := range c.jobs(pods) {
		tasks := c.tasks(job)
		if pod := job.Pods[0]; !pod.Deleted.IsZero() {
			tasks.RunTime = Fixed(min(pod.Grace, maxTime))
			tasks.Protected = true // or an eviction would have it wait again
		}
		c.add(job, tasks)
	}
	return c.finish()
}

// leastPod is what a pod with no requests takes where agents do not count pods.
var leastPod = resources.MustParse("cpus:0.001")

// podConverter turns pods into tasks for the agents of a scenario, which may not be Kubernetes's.
type podConverter struct {
	scenario   Scenario
	agents     []allocator.Agent
	agentsHave resources.Quantities
	// bound has an entry for each agent, with the pods that run there at the start.
	bound       map[allocator.AgentID][]*allocator.Allocation
	byNamespace map[string][]Tasks
	tally       dump.Tally
}

func newPodConverter(s Scenario) *podConverter {
	c := &podConverter{
		scenario: s, agentsHave: s.largest(),
		bound: map[allocator.AgentID][]*allocator.Allocation{}, byNamespace: map[string][]Tasks{},
	}
	for _, group := range s.Agents {
		total := group.total()
		for _, id := range group.ids() {
			c.bound[id] = nil
			c.agents = append(c.agents, allocator.Agent{
				ID: id, Hostname: cmp.Or(group.Hostname, string(id)), Resources: total,
				Attributes: group.Attributes, Domain: group.Domain,
			})
		}
	}
	return c
}

func (c *podConverter) warn(warnings []string) {
	c.scenario.Warnings = slices.Concat(c.scenario.Warnings, warnings)
}

// sized returns a copy of the pods, with what each takes of these agents.
func (c *podConverter) sized(pods []kube.Pod) []kube.Pod {
	pods, warnings := kube.SizeGPUs(c.agents, pods)
	c.warn(warnings)
	for i, pod := range pods {
		takes := pod.Resources.Filter(c.isModelled)
		if takes.Quantities().Get("disk") < pod.Resources.Quantities().Get("disk") {
			c.tally.Add("pods that ask for ephemeral storage, which is ignored as no agent has disk", podName(pod))
		}
		if takes.IsEmpty() {
			c.tally.Add("pods with no requests, which take a thousandth of a cpu as no agent counts pods", podName(pod))
			takes = leastPod
		}
		pods[i].Resources = takes
	}
	return pods
}

func (c *podConverter) isModelled(item resources.Resource) bool {
	name := item.Name()
	return name != "pods" && name != "disk" || c.agentsHave.Get(name) > 0
}

func podName(pod kube.Pod) string { return pod.Namespace + "/" + pod.Name }

// jobs leaves out the pods that can run nowhere.
func (c *podConverter) jobs(pods []kube.Pod) []kube.Job {
	jobs, warnings := kube.Jobs(slices.DeleteFunc(pods, func(pod kube.Pod) bool {
		if pod.Node == "" {
			return !pod.Waits() && !pod.Ended // it was deleted while it waited
		}
		_, listed := c.bound[pod.Node]
		if !listed {
			c.tally.Add("pods on a node that is not listed, which are left out", podName(pod))
		}
		return !listed
	}))
	c.warn(warnings)
	return jobs
}

func (c *podConverter) tasks(job kube.Job) Tasks {
	request := job.Request
	tasks := Tasks{
		Name: string(request.ID), Needs: request.Shape, Constraints: request.Constraints, QueuePriority: request.Priority,
		Running: job.Running, pods: podFactsOf(job),
	}
	tasks.Protected = tasks.ranAtStart() && tasks.Running[0].Protected
	for _, part := range request.Parts {
		tasks.Parts = append(tasks.Parts, Part{
			Name: part.Name, Needs: part.Shape, Count: part.Count, MinCount: part.MinCount, Constraints: part.Constraints,
		})
	}
	if request.Count > 1 {
		tasks.Gang = true
		tasks.Count, tasks.Batch, tasks.MinCount = request.Count, request.Count, request.MinCount
	}
	return tasks
}

func (c *podConverter) runTime(ended kube.Pod) time.Duration {
	started := cmp.Or(ended.Started, ended.Created)
	if ended.Finished.IsZero() || started.IsZero() {
		c.tally.Add("pods that have ended but do not tell when, which run for no time", podName(ended))
		return 0
	}
	return max(ended.Finished.Sub(started), 0)
}

func (c *podConverter) add(job kube.Job, tasks Tasks) {
	for i, held := range tasks.Running {
		c.bound[held.Agent] = append(c.bound[held.Agent], &tasks.Running[i])
	}
	namespace := job.Pods[0].Namespace
	c.byNamespace[namespace] = append(c.byNamespace[namespace], tasks)
}

func (c *podConverter) finish() Scenario {
	for _, agent := range c.agents {
		dump.Seat(c.bound[agent.ID], agent.Resources, &c.tally)
	}
	return c.scenario.withFrameworks(byRequests(c.byNamespace)).warned(&c.tally)
}
