package alloctest

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

// maxTasks bounds one entry of a task list and the launches from one offer.
const maxTasks = 1_000_000

// taskKind is a Task that has been checked and parsed.
type taskKind struct {
	Task
	// request lacks its id. A script that takes plain offers uses only its Shape.
	request allocator.Request
}

func (p *player) newKind(task Task) *taskKind {
	p.c.t.Helper()
	task.Gang = task.Gang || len(task.Parts) > 0
	p.check(task)
	if !task.Gang && (len(p.script.rules) > 0 || task.MaxAway > 0) {
		task.Set = cmp.Or(task.Set, string(p.framework.ID))
	}
	kind := &taskKind{Task: task, request: p.requestFor(task)}
	needsSomething := len(task.Parts) > 0 || !kind.request.Shape.IsEmpty() || !kind.request.Exact.IsEmpty()
	p.require(needsSomething, "a task has the empty shape %q", task.Shape)
	return kind
}

// check leaves to the allocator what that can tell from a request.
func (p *player) check(task Task) {
	p.c.t.Helper()
	p.require(task.Count >= 0 && task.Count <= maxTasks, "the count %d is not from 0 to %d", task.Count, maxTasks)
	p.require(min(task.At, task.Runs, task.TimeLimit, task.SaveEvery, task.ReplaceWithin) >= 0,
		"a task has a negative time: %+v", task)
	p.require(!task.Gang || p.framework.OnRequest && p.script.perOffer == nil,
		"a gang needs a framework that works on request, and no PerOffer")
	p.require(task.Gang || task.MinCount == 0, "a task with a MinCount is no gang")
	p.require(task.Gang || task.ReplaceWithin == 0, "a task with a ReplaceWithin is no gang")
	if !p.framework.OnRequest {
		p.require(task.Kind+task.Exact+task.Models == "", "Kind, Exact and Models need a framework that works on request")
		p.require(task.SaveEvery == 0 && !task.Guaranteed,
			"SaveEvery and Guaranteed need a framework that works on request")
		p.require(task.Booking == "", "a Booking needs a framework that works on request")
	}
}

func (p *player) requestFor(task Task) allocator.Request {
	p.c.t.Helper()
	isProtected := task.Protected || task.Guaranteed
	request := allocator.Request{
		Framework: p.framework.ID, Models: splitModels(task.Models),
		Shape: parse(p.c, resources.ParseQuantities, task.Shape), Exact: parse(p.c, resources.Parse, task.Exact),
		Revocable: p.framework.Capabilities.Has(allocator.Revocable) && !isProtected, Protected: task.Guaranteed,
		Priority: task.QueuePriority, TimeLimit: task.TimeLimit, SaveEvery: task.SaveEvery, Kind: task.Kind,
		Gang: task.Gang, MinCount: task.MinCount, ReplaceWithin: task.ReplaceWithin,
		Rules: p.script.rules, Set: task.Set, MaxAway: task.MaxAway, Booking: task.Booking,
	}
	if task.Gang {
		request.Count = task.Count
	}
	for _, part := range task.Parts {
		request.Parts = append(request.Parts, allocator.Part{
			Name: part.Name, Count: part.Count, MinCount: part.MinCount, Models: splitModels(part.Models),
			Shape: parse(p.c, resources.ParseQuantities, part.Shape), Exact: parse(p.c, resources.Parse, part.Exact),
			Constraints: part.Constraints, Rules: slices.Clone(part.Rules),
		})
	}
	return request
}

func splitModels(text string) []string { return slices.Collect(input.Entries(text, "|")) }

// jobs returns how many arrive that start by themselves.
func (k *taskKind) jobs() int {
	if k.Gang {
		return 1
	}
	return max(k.Count, 1)
}

// editLaunch gives a launch the terms that a request does not carry.
func (k *taskKind) editLaunch(launch *allocator.Launch) {
	launch.Priority = cmp.Or(k.Priority, k.QueuePriority)
	launch.Group = cmp.Or(k.Group, launch.Group)
	launch.Protected = k.Protected
}
