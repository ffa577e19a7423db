package kube

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/dump"
)

// Settings returns config with Kubernetes's meanings: "pods" does not count toward shares,
// and priorities count across namespaces, unless config has PriorityScopes of its own.
func Settings(config allocator.Config) allocator.Config {
	if len(config.PriorityScopes) == 0 {
		config.PriorityScopes = []string{""}
	}
	if !slices.Contains(config.FairnessExclude, podSlots) {
		config.FairnessExclude = append(slices.Clip(config.FairnessExclude), podSlots)
	}
	return config
}

// Events returns the events that put a cluster into an allocator, for [allocator.Allocator.Apply]:
//
//   - a framework for each namespace, which works on request and has the role of that name;
//   - an agent for each node, with the pods that are bound to it on its first GPUs, and deactivated if it is cordoned;
//   - a request for each of the [Jobs] that wait, highest priority first and then oldest first.
//
// Pods that have ended give nothing. It calls [SizeGPUs] itself.
func Events(nodes []Node, pods []Pod) (events []allocator.Event, warnings []string) {
	agents := make([]allocator.Agent, len(nodes))
	for i, node := range nodes {
		agents[i] = node.Agent
	}
	pods, sizeWarnings := SizeGPUs(agents, pods)
	jobs, groupWarnings := Jobs(pods)
	var tally dump.Tally
	events = slices.Concat(frameworkEvents(pods), agentEvents(nodes, jobs, &tally), requestEvents(jobs, &tally))
	return events, slices.Concat(sizeWarnings, groupWarnings, tally.Warnings())
}

func frameworkEvents(pods []Pod) (events []allocator.Event) {
	namespaces := map[string]bool{}
	for _, pod := range pods {
		namespaces[pod.Namespace] = true
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		events = append(events, allocator.AddFramework{Framework: allocator.Framework{
			ID: allocator.FrameworkID(namespace), Roles: []string{namespace},
			OnRequest: true, Capabilities: allocator.GPU | allocator.RegionAware,
		}})
	}
	return events
}

func agentEvents(nodes []Node, jobs []Job, tally *dump.Tally) (events []allocator.Event) {
	bound := make(map[allocator.AgentID][]*allocator.Allocation, len(nodes))
	for _, node := range nodes {
		bound[node.Agent.ID] = nil
	}
	for _, job := range jobs {
		for _, held := range job.Running {
			if others, listed := bound[held.Agent]; listed {
				bound[held.Agent] = append(others, &held)
			} else {
				tally.Add("pods on a node that is not listed, which are left out", string(held.ID))
			}
		}
	}
	for _, node := range nodes {
		dump.Seat(bound[node.Agent.ID], node.Agent.Resources, tally)
		event := allocator.AddAgent{Agent: node.Agent}
		for _, held := range bound[node.Agent.ID] {
			event.Running = append(event.Running, *held)
		}
		events = append(events, event)
		if node.Cordoned {
			events = append(events, allocator.DeactivateAgent{Agent: node.Agent.ID})
		}
	}
	return events
}

func requestEvents(jobs []Job, tally *dump.Tally) (events []allocator.Event) {
	first := func(j Job) *Pod { return &j.Pods[0] }
	waiting := slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool { return !first(j).Waits() })
	slices.SortStableFunc(waiting, func(a, b Job) int {
		return cmp.Or(cmp.Compare(first(b).Priority, first(a).Priority), first(a).Created.Compare(first(b).Created))
	})
	for _, job := range waiting {
		if first(job).NeverPreempts {
			const warning = "pods that must not preempt others, which an allocator that preempts does not heed"
			tally.Add(warning, string(job.Request.ID))
		}
		events = append(events, job.Request)
	}
	return events
}
