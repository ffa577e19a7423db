package reclaim

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
)

// eviction is room and victims that have been found for one start, or for a role, but not yet carried out.
type eviction struct {
	role       *books.Role
	request    *job.Request // nil if it is for the role
	opensWhole bool
	// isForMoved says that it is for tasks that another eviction moves. Its request is then only imagined.
	isForMoved bool
	// isReminder says that its victims have all hung.
	// They are asked once more, but no room is kept for what may never come.
	isReminder bool
	spots      []planner.Spot
	victims    []victim
}

// victim is an offer, or the allocations that go together.
type victim struct {
	offer       *books.Offer
	allocations []*books.Allocation
	// agedAt is when it will have run for Settings.MinRunTime.
	agedAt time.Duration
	// ground is that on which an eviction takes it.
	ground preempt.Grounds
}

// cause is what the victim is told.
func (v victim) cause() books.Cause {
	switch v.ground {
	case preempt.ForLoan:
		return books.LoanRecalled
	case preempt.ForPriority:
		return books.Outranked
	case preempt.ForHold, preempt.ForService:
		return books.Displaced
	case preempt.ForMove:
		return books.Moved
	}
	return books.Reclaimed
}

// isNeeded reports false if the tasks fit in what is free, and no plan is in their way.
func (rc *Reclaimer) isNeeded(e eviction) bool {
	isAnothers := func(pt *timeline.Plot) bool { return e.request == nil || pt.Plan.Request != e.request }
	return len(e.victims) > 0 || slices.ContainsFunc(e.spots, func(spot planner.Spot) bool {
		return slices.ContainsFunc(rc.plans.On(spot.Agent), isAnothers)
	})
}

// fitsAsItIs reports whether a cycle could start a request with no plan that evicts. No scene must be open.
func (rc *Reclaimer) fitsAsItIs(r *job.Request, line planner.Line, spared *timeline.Plan) bool {
	return rc.plans.EvictingFor(r) == 0 && rc.planner.Fits(r, line, spared)
}

// hasVictimOn reports whether any offer or task is to go on one of some grounds.
func (e *eviction) hasVictimOn(grounds preempt.Grounds) bool {
	return slices.ContainsFunc(e.victims, func(v victim) bool { return grounds.Has(v.ground) })
}

// endsTaskForFairShare leaves offers out, as they lose no work.
func (e *eviction) endsTaskForFairShare() bool {
	return slices.ContainsFunc(e.victims, func(v victim) bool {
		return v.ground == preempt.ForFairShare && v.offer == nil
	})
}

// agedAt returns when all its victims will be old enough.
func (e *eviction) agedAt() (at time.Duration) {
	for _, v := range e.victims {
		if v.ground != preempt.ForLoan {
			at = max(at, v.agedAt)
		}
	}
	return at
}

// evict makes the plans, rescinds the offers in their way and recalls their victims.
func (rc *Reclaimer) evict(evictions []eviction) {
	offered, running := map[books.Cause][]*books.Offer{}, map[books.Cause][]*books.Allocation{}
	for _, e := range evictions {
		if e.isForMoved {
			e.request = rc.requests.Expect(e.request)
		}
		if !e.isReminder {
			rc.restrain(&e)
			rc.keepRoomOf(&e)
		}
		for _, v := range e.victims {
			if v.offer != nil && !e.isReminder {
				offered[v.cause()] = append(offered[v.cause()], v.offer)
			}
			running[v.cause()] = append(running[v.cause()], v.allocations...)
		}
	}
	for _, cause := range books.EvictionCauses {
		books.RescindAll(offered[cause], cause)
	}
	isTold := func(al *books.Allocation) bool { return al.IsEvicted() || al.Recalled() != 0 && !al.IsHung() }
	for _, cause := range books.EvictionCauses {
		books.RecallAll(slices.DeleteFunc(running[cause], isTold), cause)
	}
}

// restrain tells package restraint of an eviction.
func (rc *Reclaimer) restrain(e *eviction) {
	const mayChaseRound = preempt.ForLoan | preempt.ForGuarantee | preempt.ForPriority | preempt.ForMove
	if e.hasVictimOn(mayChaseRound) || e.endsTaskForFairShare() {
		rc.restraint.CountTaking(e.role)
	}
	for _, v := range e.victims {
		rc.restraint.CountLosses(e.role, v.allocations)
	}
	// Only a launch can show that a role which takes plain offers had a use for what others lost.
	if e.request == nil && e.endsTaskForFairShare() {
		rc.restraint.AskProof(e.role)
	}
}

func (rc *Reclaimer) keepRoomOf(e *eviction) {
	pl := rc.planFor(e)
	for _, spot := range e.spots {
		pl.Keep(place.ChoiceOf(spot))
		rc.planner.RoomOpened(spot.Agent) // to the plan's own tasks
	}
	for _, v := range e.victims {
		for _, al := range v.allocations {
			pl.WaitFor(al)
		}
	}
	pl.WaitAnew()
}

// planFor takes the place of a hold, if the request has no start without a plan.
func (rc *Reclaimer) planFor(e *eviction) *timeline.Plan {
	r, traits := e.request, timeline.Traits{Evicts: true, OpensWhole: e.opensWhole}
	if r == nil {
		if pl := rc.plans.OfRole(e.role); pl != nil {
			return pl
		}
		return rc.plans.Open(e.role, nil, traits)
	}
	if replaced := rc.plans.EndedByStart(r); replaced != nil {
		replaced.End()
	}
	traits.IsAssured = !e.endsTaskForFairShare() && e.role.Account.Covers(r.Claim(), nil)
	return rc.plans.Open(e.role, r, traits)
}
