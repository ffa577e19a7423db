package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
)

// eviction is a plan with victims that has been found, but not yet carried out.
type eviction struct {
	role       *role
	request    *request // nil if it is for the role
	opensWhole bool
	// isReminder says that its victims have all hung. They are asked once more, but no room is kept for what may never come.
	isReminder bool

	spots   []spot
	victims []candidate
}

// isNeeded reports false if the tasks fit in what is free, and no plan is in their way.
func (e eviction) isNeeded() bool {
	return len(e.victims) > 0 || slices.ContainsFunc(e.spots, func(s spot) bool {
		return slices.ContainsFunc(s.Agent.parts(), func(pt *part) bool { return e.request == nil || pt.plan.request != e.request })
	})
}

// restsOnFairShare reports whether any task is to end on that ground.
func (e eviction) restsOnFairShare() bool {
	return slices.ContainsFunc(e.victims, func(c candidate) bool { return c.ground == preempt.ForFairShare && c.offer == nil })
}

func (e eviction) restsOnMoreThanGuarantee() bool {
	return e.restsOnFairShare() || slices.ContainsFunc(e.victims, func(c candidate) bool { return c.ground == preempt.ForPriority })
}

// cause is what the victim is told.
func (c candidate) cause() Cause {
	switch c.ground {
	case preempt.ForLoan:
		return LoanRecalled
	case preempt.ForPriority:
		return Outranked
	}
	return Reclaimed
}

// evict makes the plans, rescinds the offers in their way and recalls their victims.
func (p *planner) evict(evictions []eviction) {
	offers, allocations := map[Cause][]*offer{}, map[Cause][]*allocation{}
	for _, e := range evictions {
		if !e.isReminder {
			p.countChurn(&e)
			p.keepRoomOf(&e)
		}
		for _, c := range e.victims {
			if c.offer != nil && !e.isReminder {
				offers[c.cause()] = append(offers[c.cause()], c.offer)
			}
			allocations[c.cause()] = append(allocations[c.cause()], c.allocations...)
		}
	}
	causes := [...]Cause{LoanRecalled, Reclaimed, Outranked}
	for _, cause := range causes {
		p.state.rescindAll(offers[cause], cause)
	}
	for _, cause := range causes {
		isTold := func(al *allocation) bool { return al.isEvicted() || al.recalled != 0 && !al.isHung }
		p.state.recallAll(slices.DeleteFunc(allocations[cause], isTold), cause)
	}
}

func (p *planner) keepRoomOf(e *eviction) {
	pl := p.planFor(e)
	for _, spot := range e.spots {
		p.keep(pl, spot.Agent, 1, place.Keep(spot.Resources))
		p.roomOpened(spot.Agent) // to the plan's own tasks
	}
	for _, c := range e.victims {
		for _, al := range c.allocations {
			if al.victimOf == nil { // an earlier plan may have it as a spare task of this gang
				p.waitFor(pl, al)
			}
		}
	}
	p.state.alarms.Set(&pl.review, p.lapseOf(pl), pl)
	// Only a launch can show that a role which takes plain offers had a use for what others lost.
	if e.request == nil && e.restsOnFairShare() {
		e.role.proof.isAwaited = true
	}
}

// planFor takes the place of a hold, if the request has no start without a plan.
func (p *planner) planFor(e *eviction) *plan {
	r := e.request
	if r == nil && e.role.plan != nil {
		return e.role.plan
	}
	if r != nil && len(r.plans) == r.Starts() {
		p.endPlan(r.leastNeededPlan())
	}
	isAssured := r != nil && !e.restsOnFairShare() && e.role.account.Covers(p.claimOf(r), nil)
	return p.openPlan(e.role, r, planTerms{evicts: true, opensWhole: e.opensWhole, isAssured: isAssured})
}

// evictingPlans counts the starts that victims have been named for.
func (r *request) evictingPlans() (count int) {
	for _, pl := range r.plans {
		if pl.evicts && !pl.isPartial() {
			count++
		}
	}
	return count
}

// isPartial reports whether a gang's plan has room for only some of its tasks, as it has lost an agent.
func (pl *plan) isPartial() bool {
	tasks := 0
	for _, pt := range pl.parts {
		tasks += pt.tasks
	}
	return pl.request != nil && tasks < pl.request.AtOnce()
}
