package allocator

import "github.com/allot/allot/resources"

// This file is what an attempt tells package choose of its request.

// Allows implements choose.Trial.
func (a *attempt) Allows(ag *agent) bool { return a.taker.request.allows(ag) }

// IsFilled implements choose.Trial. The agents of the plan in hand are filled first.
func (a *attempt) IsFilled(ag *agent) bool { return a.plan != nil && a.plan.partOn(ag) != nil }

// RoomOn implements choose.Trial.
func (a *attempt) RoomOn(ag *agent) (resources.Resources, bool) {
	if !a.mayUse(ag) {
		return resources.Resources{}, false
	}
	t := &a.taker
	if a.plan == nil && !a.atBest && t.ownPlanOn(ag) != nil {
		// This task is beyond those that the request's plans there are for, so their room is kept from it too.
		outsider := *t
		outsider.request = nil
		t = &outsider
	}
	room := a.planner.openTo(ag, t)
	if ag.free.special {
		room = a.planner.state.usableFor(&a.task, a.taker.request.seat, ag, room)
	}
	return room, true
}

// mayUse reports whether constraints, filters and turns let the request onto an agent.
func (a *attempt) mayUse(ag *agent) bool {
	r := a.taker.request
	switch {
	case !r.allows(ag) || ag.refusesTask(r.seat, r.Shape):
		return false
	case a.atBest:
		return true
	case r.isKeptAwayFrom(ag):
		return false
	case !a.round.ignoresTurns && ag.hadTurn(r.seat):
		a.wasTurnedAway = true
		return false
	}
	return true
}

// refusesTask reports whether the seat has a filter on ag that a task would fit in. Which ports or
// reservations it would get does not count, so that less room never gets a task past a filter.
func (ag *agent) refusesTask(st *seat, shape resources.Quantities) bool {
	if ag.refusals.Len() == 0 {
		return false
	}
	for _, entry := range ag.refusals.Of(st.number) {
		if entry.Refused.Counts().Contains(shape) {
			return true
		}
	}
	return false
}

// WidestLevel implements choose.Trial.
func (a *attempt) WidestLevel() int {
	r := a.taker.request
	named, widest := a.Rules.Levels()
	// A gang that only prefers to be together still waits for the place that others were evicted from.
	if widest == named && r.evictingPlans() > 0 && r.plans[0].isInOneArea(a.Rules, named-1) {
		return widest - 1
	}
	return widest
}

// Costs implements choose.Trial.
func (a *attempt) Costs(agents []*agent) []float64 {
	r, costOf := a.taker.request, a.planner.state.config.Policy.AgentCost
	request := r.public()
	request.Count = r.Waiting() // which is all that a restored allocator knows
	costs := make([]float64, len(agents))
	for i, ag := range agents {
		costs[i] = orderable(costOf(Candidate{Request: request, Agent: ag.load(), Default: float64(i)}))
	}
	return costs
}
