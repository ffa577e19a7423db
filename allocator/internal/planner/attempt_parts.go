package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file is how an attempt finds room for a gang of unlike parts.

// partTrial is an attempt's choose.Trial for one part.
type partTrial struct {
	*attempt
	tasks job.Tasks
}

// Allows implements choose.Trial.
func (t partTrial) Allows(ag *books.Agent) bool { return t.tasks.Allows(ag) }

// AllowsKey implements choose.Trial.
func (t partTrial) AllowsKey() string { return t.tasks.AllowsKey() }

// IsFilled implements choose.Trial. Parts are placed all at once, so none is.
func (t partTrial) IsFilled(*books.Agent) bool { return false }

// RoomOn implements choose.Trial.
func (t partTrial) RoomOn(ag *books.Agent) (resources.Resources, bool) { return t.roomFor(t.tasks, ag) }

// WidestLevel implements choose.Trial.
func (t partTrial) WidestLevel() int {
	_, widest := t.Rules.OfPart(t.tasks.Name).Levels()
	return widest
}

// Costs implements choose.Trial.
func (t partTrial) Costs(candidates []*books.Agent) []float64 {
	return t.costsFor(t.tasks.Name, candidates)
}

// taskOf returns what each of some tasks needs in this attempt.
func (a *attempt) taskOf(tasks job.Tasks) *place.Task {
	task := tasks.TaskLike(a.task)
	if len(task.Models) == 1 {
		task.Barred = nil // which is about the tasks that have a choice
	}
	return &task
}

// fillParts places all the tasks, or none. The attempt's own start is the pattern for each part's.
//
// At best it places only the first part. The search for the rest is bounded, so its failure would
// not prove that they fail with less room too, and a request must not be left asleep on a guess.
func (a *attempt) fillParts() {
	var parts []choose.Start[*books.Agent]
	for tasks := range a.taker.Request.Next {
		part := a.Start
		part.Task, part.Tasks, part.Trial = a.taskOf(tasks), tasks.AtOnce, partTrial{a, tasks}
		part.Need.Size, part.Need.Tasks = *tasks.Size, int32(tasks.AtOnce)
		parts = append(parts, part)
		if a.atBest {
			a.Tasks = tasks.AtOnce
			break
		}
	}
	a.planner.Agents.now.FillParts(&a.Start, parts)
}

// fillAsPlanned puts each task on the agent that a plan has for it, if it fits there.
func (a *attempt) fillAsPlanned(pl *timeline.Plan) {
	budget, used := a.Budget, map[*books.Agent]resources.Resources{}
	for tasks := range a.taker.Request.Next {
		task, left := a.taskOf(tasks), tasks.AtOnce
		for _, pt := range pl.Plots() {
			planned := min(pt.TasksOf(tasks.Name), left)
			room, mayUse := a.roomFor(tasks, pt.Agent)
			if planned == 0 || !mayUse {
				continue
			}
			f := fitting{Task: task, Tasks: planned, Budget: budget, Rules: a.Rules.OfPart(tasks.Name)}
			f.Fill(pt.Agent, room.Sub(used[pt.Agent]))
			for _, spot := range f.Spots {
				used[pt.Agent] = used[pt.Agent].Add(place.UsedUp(spot.Resources))
				budget.Spend(task, spot.Resources)
			}
			a.Spots = append(a.Spots, f.Spots...)
			left -= len(f.Spots)
		}
	}
}
