package allocator

import (
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
)

// This file says what a search for victims leaves to holds. Held room costs no victim, so a search
// would always take that first, and no hold would ever come together while small tasks have grounds.

// promisedOn returns the room on an agent that no search in the scene may have.
func (sc *scene) promisedOn(ag *agent) (promised place.Kept) {
	for _, pt := range ag.parts() {
		isPaidFor := pt.plan.evicts && !pt.plan.isPartial()
		if isPaidFor || sc.owner != nil && sc.owner.leavesRoomTo(pt.plan, ag) {
			promised = promised.Plus(pt.room)
		}
	}
	return promised
}

// leavesRoomTo reports whether a recall of loans, which comes at once, leaves another's plan all its room on an agent.
func (t *taker) leavesRoomTo(pl *plan, ag *agent) bool {
	if pl.evicts || pl.request == t.request {
		return pl.request != t.request
	}
	own, held := t.ownPlanOn(ag), pl.partOn(ag).room.Exact
	comesAfterOwn := own != nil && own.outranks(pl)
	holdsOwnReservation := !held.IsEmpty() && ag.heldByBorrowersOf(t.role).Contains(held)
	return !t.overrides(pl) && !comesAfterOwn && !holdsOwnReservation
}

// standsAgainst reports whether a hold keeps what it has gathered from a plan for a request.
func (sc *scene) standsAgainst(hold *plan, r *request, terms preempt.Terms) bool {
	other := hold.request
	switch {
	case hold.evicts || sc.owner != nil:
		return false // promisedOn decides that
	case hold.hasEnded || sc.served[other]:
		return false
	case other.seat == r.seat && other.hasSameTasks(&r.Request):
		return false
	case terms.IsAssured:
		t := taker{role: r.seat.role, isAssured: true, charge: sc.planner.claimOf(r)}
		return hold.role != t.role && !hold.isAssured && !t.overrides(hold)
	}
	return hold.role != r.seat.role || other.Priority >= r.Priority
}

// gatheredOn returns what is free on an agent, and kept from a plan for a request by holds.
func (sc *scene) gatheredOn(ag *agent, r *request, terms preempt.Terms) (held place.Kept) {
	for i, pt := range ag.parts() {
		if sc.standsAgainst(pt.plan, r, terms) && !pt.awaitsLargeTask(i) {
			held = held.Plus(pt.room)
		}
	}
	if held.IsEmpty() {
		return held
	}
	free := ag.free.Resources
	return place.Kept{Plain: held.Plain.Min(ag.free.plain), Exact: held.MovedInto(free).Exact.Intersect(free)}
}

// isLeftToHold reports whether a plan for a request must keep off an agent altogether: see planner.patientHold.
func (sc *scene) isLeftToHold(ag *agent, r *request, terms preempt.Terms) bool {
	hold := sc.planner.patientHold()
	return hold != nil && hold.partOn(ag) != nil && sc.standsAgainst(hold, r, terms)
}
