package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file says what plans leave to each taker, of an agent. Offers, claims and requests all ask it.

// taker is who wants room.
type taker struct {
	role    *role
	request *request // nil for a plain offer or a claim
	// limit is how long it would keep the room, or place.Never.
	limit time.Duration
	// isAssured says that it is within its role's guarantee, which only the holds of other guarantees stand against.
	isAssured bool
	// charge is what it would cost in quota. It is empty if that is not known.
	charge resources.Quantities
	// spares is a hold that does not yield to its guarantee, or nil.
	spares *plan
	// isBorrowing says that it would give the room back when a guarantee needs it.
	isBorrowing bool
}

// anybody has no standing with any plan.
var anybody = taker{limit: place.Never}

// keptFrom returns the room on an agent that a taker may not have.
func (p *planner) keptFrom(ag *agent, t *taker) (kept place.Kept) {
	own := t.ownPlanOn(ag)
	var coming place.Kept // from the victims of the plans so far, beyond what those need
	for i, pt := range ag.parts() {
		var uncovered place.Kept
		if pt.plan.evicts && own != nil {
			coming = coming.Plus(pt.comingFromVictims())
			uncovered = pt.room.Minus(coming)
			coming = coming.Minus(pt.room)
		}
		switch pl := pt.plan; {
		case t.request != nil && pl.request == t.request, pt.isOpenTo(t.role):
		case pl.evicts && own != nil:
			// Neither of two plans waits for the other's victims. A plan may count on what an older one's leave over.
			kept = kept.Plus(uncovered)
		case pl.evicts:
			kept = kept.Plus(pt.room)
		case own != nil && own.outranks(pl) && len(own.victims) == 0: // until then its victims would go for nothing
		case t.request != nil && t.request.mayPass(pl):
		case t.overrides(pl), t.borrowsFrom(pl):
		case pt.awaitsLargeTask(i):
		case pl.readyAt == place.Never:
			kept = kept.Plus(pt.room)
		case t.limit <= pl.readyAt-p.state.now: // backfill
		case i == 0:
			// What ends in time needs no keeping, but only one plan can count on it.
			kept = pt.roomBeyondComing()
		default:
			kept = kept.Plus(pt.room)
		}
	}
	if t.role != nil && !t.isBorrowing {
		// No hold keeps a reservation from its owner.
		kept.Exact = kept.Exact.Sub(ag.heldByBorrowersOf(t.role))
	}
	return kept
}

// heldByBorrowersOf returns what holds keep of a role's reservations, for others that mean to borrow them.
func (ag *agent) heldByBorrowersOf(owner *role) (held resources.Resources) {
	for _, pt := range ag.parts() {
		if pl := pt.plan; !pl.evicts && !pt.room.Exact.IsEmpty() {
			held = held.Add(pt.room.Exact.Filter(func(item resources.Resource) bool {
				return item.AllocatableTo(owner.name) && !item.AllocatableTo(pl.role.name)
			}))
		}
	}
	return held
}

// borrowsFrom reports whether the taker may have a hold's room, as the hold's request could recall it.
func (t *taker) borrowsFrom(hold *plan) bool {
	if !t.isBorrowing || !hold.isAssured {
		return false
	}
	isPlainOffer := t.request == nil && t.role == nil
	return isPlainOffer || hold.role.guarantor() != t.role.guarantor()
}

// overrides reports whether a hold yields to the taker's guarantee. One that both draw on, such as their parent's, does not count.
func (t *taker) overrides(hold *plan) bool {
	hasBetterClaim := t.isAssured && !hold.isAssured && hold.role != t.role
	if !hasBetterClaim || hold == t.spares {
		return false
	}
	return t.charge.IsEmpty() || t.role.top != hold.role.top || t.role.coversAgainst(t.charge, hold.role)
}

// patientHold returns the oldest hold, once it has outlived those that wait in vain, and otherwise nil.
// A task in its room would put off its start, perhaps again and again, so victims are named elsewhere if they can be.
func (p *planner) patientHold() *plan {
	s, oldest := p.state, p.plans.oldestHold()
	if oldest == nil || (s.now-oldest.began)/2 < s.config.HoldTimeout {
		return nil
	}
	return oldest
}

// ownPlanOn returns the highest of the taker's plans with room on ag, or nil.
func (t *taker) ownPlanOn(ag *agent) (own *plan) {
	for _, pt := range ag.parts() {
		pl := pt.plan
		isOwn := t.request != nil && pl.request == t.request && !pl.hasEnded
		if isOwn && (own == nil || pl.outranks(own)) {
			own = pl
		}
	}
	return own
}

// isOpenTo reports whether the part is of a plan for that role, and the role may have its room now.
func (pt *part) isOpenTo(r *role) bool {
	pl := pt.plan
	isForRole := pl.request == nil && pl.role == r
	return isForRole && (!pl.opensWhole || pt.room.IsIn(pt.agent.free.Resources))
}

// openPartOn returns the room that a Reclaim has made for the role on an agent, if it may have that now.
func (r *role) openPartOn(ag *agent) *part {
	if r.plan == nil {
		return nil
	}
	if pt := r.plan.partOn(ag); pt != nil && pt.isOpenTo(r) {
		return pt
	}
	return nil
}

// awaitsLargeTask reports whether a hold, with that many plans before it on its agent, need keep nothing yet. That is
// so if it cannot start before one of the tasks ends that would each free enough alone. Say an agent of 8 cpus runs
// a task of 6, and another of 6 waits: the 2 that are left can go to others, as they would not bring its start nearer.
func (pt *part) awaitsLargeTask(plansBefore int) bool {
	if pt.plan.evicts || !pt.room.IsByAmount() || pt.agent.needsRecount {
		return false
	}
	if pt.agent.allocations.IsEmpty() && pt.agent.offers.IsEmpty() {
		return false
	}
	need, rest, large := pt.room.Charge(), pt.agent.total.PlainQuantities(), 0
	count := func(task resources.Resources) {
		if frees := task.PlainQuantities(); frees.Contains(need) {
			rest = rest.Sub(frees)
			large++
		}
	}
	for al := range pt.agent.allocations.All() {
		count(al.booked())
	}
	for o := range pt.agent.offers.All() {
		for _, placed := range o.placements {
			if !placed.isUnannounced {
				count(placed.resources)
			}
		}
	}
	return large > plansBefore && !rest.Contains(need)
}

func (pt *part) comingFromVictims() (coming place.Kept) {
	for al := range pt.agent.allocations.All() {
		if al.victimOf == pt.plan {
			coming = coming.Plus(place.Keep(al.booked()))
		}
	}
	return coming
}

// roomBeyondComing returns the part of a hold's room that the tasks which end in time will not free.
func (pt *part) roomBeyondComing() place.Kept {
	room := pt.room
	for al := range pt.agent.allocations.All() {
		if al.end() <= pt.plan.readyAt {
			room = room.Minus(place.Keep(al.booked()))
		}
	}
	return room
}

// openTo returns what is free on an agent and not kept from a taker.
func (p *planner) openTo(ag *agent, t *taker) resources.Resources {
	if ag.kept == nil {
		return ag.free.Resources
	}
	return p.keptFrom(ag, t).Leaves(ag.free.Resources)
}

// keptFromOffers is keptFrom for a plain offer or a claim, which is not placed, and so may be cut anywhere. A hold
// never stands against quota: it yields as much of what the role is entitled to as is free nowhere else.
func (p *planner) keptFromOffers(ag *agent, t *taker, entitled resources.Quantities) place.Kept {
	if ag.kept == nil {
		return place.Kept{}
	}
	kept := p.keptFrom(ag, t)
	if elsewhere := p.state.ledger.Available().Sub(p.plans.idle); !elsewhere.Contains(entitled) {
		assured := *t
		assured.isAssured = true
		idle := kept.Plain.Min(ag.free.plain)
		kept.Plain = idle.Sub(entitled.Sub(elsewhere)).Max(p.keptFrom(ag, &assured).Plain)
	}
	return kept
}
