package alloctest

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

type taskKind struct {
	Task
	shape resources.Quantities
	exact resources.Resources
}

// jobSize is how many of the tasks start as one.
func (k *taskKind) jobSize() int {
	if k.Gang {
		return max(k.Count, 1)
	}
	return 1
}

// job is one try of a single task or a gang. One that is evicted is followed by another.
type job struct {
	*taskKind
	// request is the id of the first task of its first try.
	request allocator.RequestID
	// tasks are those that run or wait, and waiting counts the latter.
	tasks      []allocator.AllocationID
	waiting    int
	hasStarted bool
}

func (j *job) requestBy(framework allocator.Framework, rules []domain.Rule) allocator.Request {
	request := allocator.Request{
		ID: j.request, Framework: framework.ID, Role: framework.Roles[0],
		Shape: j.shape, Exact: j.exact, Models: slices.Collect(input.Entries(j.Models, "|")),
		Revocable: framework.Capabilities.Has(allocator.Revocable) && !j.Protected,
		Priority:  j.QueuePriority, TimeLimit: j.TimeLimit, Kind: j.Kind,
		Gang: j.Gang, MinCount: j.MinCount,
		Rules: rules, Set: j.Set, MaxAway: j.MaxAway,
	}
	if j.Gang {
		request.Count = j.waiting
	}
	return request
}

// attempt is one task of a job.
type attempt struct {
	*job
	id allocator.AllocationID
}

func (a attempt) launch(part resources.Resources) allocator.Launch {
	launch := allocator.Launch{
		ID: a.id, Resources: part, Priority: cmp.Or(a.Priority, a.QueuePriority), Group: a.Group, Protected: a.Protected, TimeLimit: a.TimeLimit,
	}
	if a.Set != "" {
		launch.Set, launch.MaxAway = a.Set, a.MaxAway
	}
	if a.Gang {
		launch.Group = cmp.Or(a.Group, string(a.request))
	}
	return launch
}

func (p *player) run(task attempt) {
	p.running[task.id] = task
	task.waiting--
	if task.hasStarted {
		return
	}
	task.hasStarted = true
	if task.Runs > 0 {
		p.c.After(task.Runs, func() { p.stop(task.job) })
	}
	if p.script.endless {
		p.enqueue(task.taskKind)
	}
}

// stop releases a job's tasks, and withdraws those that an elastic gang still lacks.
func (p *player) stop(j *job) {
	tasks := j.tasks
	j.tasks = nil
	if j.waiting > 0 {
		p.queue = slices.DeleteFunc(p.queue, func(task attempt) bool { return task.job == j })
	}
	for _, id := range tasks {
		delete(p.running, id)
		p.c.waits.withdraw(id)
	}
	for _, id := range tasks {
		p.release(id)
	}
}

// release passes over an allocation that has already ended.
func (p *player) release(id allocator.AllocationID) {
	if _, err := p.c.alloc.Allocation(id); err == nil {
		p.c.Apply(allocator.Release{Allocations: []allocator.AllocationID{id}})
	}
}

func (p *player) recalled(a allocator.Allocation, cause allocator.Cause) {
	p.release(a.ID)
	p.ended(a, cause)
}

// ended has a task wait again, and the rest of its gang with it unless that can go on.
func (p *player) ended(a allocator.Allocation, cause allocator.Cause) {
	task, runs := p.running[a.ID]
	if !runs {
		return
	}
	var others []allocator.Allocation
	staying := 0
	for _, id := range task.tasks {
		if other, err := p.c.alloc.Allocation(id); err == nil {
			others = append(others, other)
			if other.Recalled == 0 {
				staying++
			}
		}
	}
	if cause != allocator.OutOfTime && task.MinCount > 0 && staying >= task.MinCount {
		delete(p.running, a.ID)
		p.addTasks(task.job, 1)
		return
	}
	for _, other := range others {
		p.c.losses.recalled[other.ID] = other
	}
	p.stop(task.job)
	if cause != allocator.OutOfTime && !p.script.endless {
		p.submitAs(task.request, task.taskKind, 1)
	}
}
