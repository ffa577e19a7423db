package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file is what an attempt tells package choose of its request.

// Allows implements choose.Trial.
func (a *attempt) Allows(ag *books.Agent) bool { return a.lead.Allows(ag) }

// AllowsKey implements choose.Trial.
func (a *attempt) AllowsKey() string { return a.lead.AllowsKey() }

// IsFilled implements choose.Trial. The agents of the plan in hand are filled first.
func (a *attempt) IsFilled(ag *books.Agent) bool { return a.plan != nil && a.plan.PlotOn(ag) != nil }

// RoomOn implements choose.Trial.
func (a *attempt) RoomOn(ag *books.Agent) (resources.Resources, bool) { return a.roomFor(a.lead, ag) }

func (a *attempt) roomFor(tasks job.Tasks, ag *books.Agent) (resources.Resources, bool) {
	if !a.mayUse(tasks, ag) {
		return resources.Resources{}, false
	}
	plans, t := a.planner.Plans, &a.taker
	if a.plan == nil && !a.atBest && plans.OwnPlanOn(ag, t) != nil {
		unplanned := *t
		unplanned.IsUnplanned = true
		t = &unplanned
	}
	room := plans.OpenTo(ag, t)
	if ag.Free().IsSpecial {
		room = a.taker.Request.Seat.UsableFor(&a.task, ag, room)
	}
	return room, true
}

// mayUse reports whether constraints, filters and turns let some of the tasks onto an agent.
func (a *attempt) mayUse(tasks job.Tasks, ag *books.Agent) bool {
	r := a.taker.Request
	switch {
	case !tasks.Allows(ag) || ag.Refusals.CoverTask(r.Seat, tasks.Shape):
		return false
	case !place.StaysUp(timeline.ClosesAt(ag), a.planner.books.Now(), a.runsFor):
		return false
	case a.unbookedFor > 0 && !place.StaysUp(a.planner.Plans.Calendar.BookedAt(ag), a.planner.books.Now(), a.unbookedFor):
		return false
	case a.atBest:
		return true
	case a.planner.Plans.IsKeptAwayFrom(r, ag):
		return false
	case !a.round.IgnoresTurns && ag.Refusals.HadTurn(r.Seat):
		a.wasTurnedAway = true
		return false
	}
	return true
}

// WidestLevel implements choose.Trial.
func (a *attempt) WidestLevel() int {
	plans, r := a.planner.Plans, a.taker.Request
	named, widest := a.Rules.Levels()
	// A gang that only prefers to be together still waits for the place that others were evicted from.
	if widest == named && plans.EvictingFor(r) > 0 && plans.Of(r)[0].IsInOneArea(a.Rules, named-1) {
		return widest - 1
	}
	return widest
}

// Costs implements choose.Trial.
func (a *attempt) Costs(candidates []*books.Agent) []float64 { return a.costsFor("", candidates) }

func (a *attempt) costsFor(part string, candidates []*books.Agent) []float64 {
	if !a.savesBudget {
		return a.planner.Policy.AgentCosts(a.taker.Request, part, candidates)
	}
	return list.Mapped(candidates, func(ag *books.Agent) float64 { return a.planner.reserved.costOf(ag, a.taker.Role) })
}
