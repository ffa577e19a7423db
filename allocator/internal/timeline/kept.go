package timeline

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file is the rule for who may use kept room.
// Offers, claims, requests, recalls and searches for victims all ask it.

// KeptFrom returns the room on an agent that a taker may not have.
//
// For one that comes ByEviction, that is only the free room which holds have gathered, and what later bookings need.
// The caller must also take off [Timeline.PaidFor] and [Timeline.LiveRoom].
func (tl *Timeline) KeptFrom(ag *books.Agent, t *Taker) place.Kept {
	kept := tl.keptByPlans(ag, t)
	if !tl.Calendar.mayBeBookedFrom(ag, t) {
		return kept
	}
	booked, _ := tl.Calendar.roomAhead(ag, t, anyBooking)
	if t.Means != ByEviction {
		booked, _ = tl.Calendar.BookedFrom(ag, t)
	}
	return kept.Plus(booked)
}

func (tl *Timeline) keptByPlans(ag *books.Agent, t *Taker) (kept place.Kept) {
	own := tl.OwnPlanOn(ag, t)
	// Neither of two plans waits for the other's victims. So a start in a plan's room leaves
	// to other plans only what their victims will not free, nor those of older plans leave over.
	countsOnVictims := own != nil && t.Means == ByFreeRoom
	var coming place.Kept
	for i, pt := range tl.On(ag) {
		pl, room := pt.Plan, pt.room
		if pl.Evicts && countsOnVictims {
			coming = coming.Plus(pt.comingFromVictims())
			room = pt.room.Minus(coming)
			coming = coming.Minus(pt.room)
		}
		switch {
		case t.mayUse(pt, i, own):
		case i == 0 && pl.HasTime() && t.Means == ByFreeRoom:
			// Tasks that end in time will free a part of its room, so only the rest is kept now.
			// Only the oldest plan may count on them.
			kept = pt.roomBeyondComing()
		default:
			kept = kept.Plus(room)
		}
	}
	switch {
	case t.Means == ByFreeRoom && t.Role != nil && !t.IsBorrowing:
		// No hold keeps a reservation from its owner.
		kept.Exact = kept.Exact.Sub(tl.heldByBorrowersOf(t.Role, ag))
	case t.Means == ByEviction && !kept.IsEmpty():
		free := ag.Free()
		exact := kept.MovedInto(free.Resources).Exact.Intersect(free.Resources)
		return place.Kept{Plain: kept.Plain.Min(free.Plain), Exact: exact}
	}
	return kept
}

// mayUse reports whether a plot, with that many before it on its agent, yields all its room to the taker.
// Own is the taker's highest plan on that agent, or nil.
func (t *Taker) mayUse(pt *Plot, plansBefore int, own *Plan) bool {
	pl := pt.Plan
	switch t.Means {
	case ByEviction:
		return pl.Evicts || t.MayEvictBeside(pl) || pt.awaitsLargeTask(plansBefore)
	case ByRecall:
		if pl.Evicts || t.owns(pl) {
			return t.owns(pl) && !pl.IsPaidFor()
		}
		exact := pt.room.Exact
		holdsOwnReservation := !exact.IsEmpty() && pl.timeline.heldByBorrowersOf(t.Role, pt.Agent).Contains(exact)
		goesFirst := own != nil && own.Outranks(pl)
		return t.overrides(pl) || goesFirst || holdsOwnReservation
	}
	switch {
	case t.owns(pl), pt.isOpenTo(t.Role):
		return true
	case pl.Evicts:
		return false
	case own != nil && own.Outranks(pl) && len(own.victims) == 0:
		// While its own victims are still leaving, a start in the hold's room would make their eviction needless.
		return true
	case t.Request != nil && pl.MayBePassedBy(t.Request), t.overrides(pl), t.borrowsFrom(pl), t.visits(pl):
		return true
	}
	return t.endsBefore(pl) || pt.awaitsLargeTask(plansBefore)
}

// MayEvictBeside reports whether a hold yields what it has gathered to a taker that comes ByEviction. Held room costs
// no victim, so a search would always take that first, and no hold would come together while small tasks have grounds.
func (t *Taker) MayEvictBeside(hold *Plan) bool {
	r, other := t.Request, hold.Request
	switch {
	case hold.hasEnded || t.Served[other] || other.HasSameTasks(r):
		return true
	case hold.IsOutrankedBy(r):
		return true
	case other.Seat == r.Seat && other.IsAheadOf(r) && !hold.MayBePassedBy(r):
		return false // a guarantee is no claim against the framework's own order
	case t.IsAssured:
		claiming := Taker{Role: t.Role, IsAssured: true, Charge: r.Claim()}
		return hold.Role == t.Role || hold.IsAssured || claiming.overrides(hold)
	}
	return false
}

// IsOutrankedBy reports whether it is a hold for a lower priority of a request's scope.
// One that has a guarantee on which the request does not draw goes first all the same.
func (pl *Plan) IsOutrankedBy(r *job.Request) bool {
	if pl.Role.Scope != r.Role().Scope || pl.Request.Priority >= r.Priority {
		return false
	}
	return !pl.IsAssured || !pl.Role.CoversAgainst(pl.Request.Claim(), r.Role())
}

// endsBefore reports whether the taker would be gone by the time a hold is ready. That is backfill.
func (t *Taker) endsBefore(hold *Plan) bool {
	return hold.HasTime() && t.endsBy(hold.ReadyAt, hold.timeline.books.Now())
}

// overrides reports whether a hold yields to the taker's guarantee.
// One that both draw on, such as their parent's, does not count.
func (t *Taker) overrides(hold *Plan) bool {
	hasBetterClaim := t.IsAssured && !hold.IsAssured && hold.Role != t.Role
	if !hasBetterClaim || hold == t.Spares {
		return false
	}
	return t.Charge.IsEmpty() || t.Role.Top != hold.Role.Top || t.Role.CoversAgainst(t.Charge, hold.Role)
}

// borrowsFrom reports whether the taker may have a hold's room, as the hold's request could recall it.
func (t *Taker) borrowsFrom(hold *Plan) bool {
	if !t.IsBorrowing || !hold.IsAssured {
		return false
	}
	return t.Role == nil || hold.Role.Guarantor() != t.Role.Guarantor()
}

// visits reports whether the taker may be a guest in a hold's room. It may if the hold's request could take that back.
func (t *Taker) visits(hold *Plan) bool {
	if !t.IsGuest {
		return false
	}
	if hold.Role.Scope == t.Role.Scope && t.Priority > hold.Request.Priority {
		return false
	}
	return hold.Role == t.Role || t.IsBorrowing
}

// MayBePassedBy reports whether a request may take the room of a hold, having come later but gone
// ahead by being shorter. The hold stays where it is. Were it handed to each such newcomer, room
// would idle for many and come together for none.
//
// A replacement passes every hold but those of its like. One that is beyond its role's guarantee
// does not pass those for the guarantees of other roles either.
func (pl *Plan) MayBePassedBy(r *job.Request) bool {
	other := pl.Request
	if other == nil || pl.Evicts || pl.hasEnded {
		return false
	}
	if r.IsReplacing() {
		hasBetterClaim := pl.IsAssured && pl.Role != r.Role() && !r.Role().Account.Covers(r.Claim(), nil)
		return !other.IsReplacing() && !hasBetterClaim
	}
	isPeer := other.Seat == r.Seat && other.Priority == r.Priority
	return isPeer && pl.Began < r.Queued && r.IsAheadOf(other)
}

// MayPassAny reports whether a request may so take the room of any hold.
func (tl *Timeline) MayPassAny(r *job.Request) bool {
	return slices.ContainsFunc(tl.holdsBefore(r), func(pl *Plan) bool { return pl.MayBePassedBy(r) })
}

// holdsBefore returns all that a request could pass.
func (tl *Timeline) holdsBefore(r *job.Request) []*Plan {
	if r.IsReplacing() {
		return tl.Holds()
	}
	return tl.HoldsOf(r.Seat)
}

// MayUseOthers reports false if, backfill aside, no plan but its own could yield any room to a request that starts now.
// It lets an index pass over agents, and must be true wherever mayUse could be.
func (tl *Timeline) MayUseOthers(r *job.Request, mayOverrideOrBorrow bool) bool {
	return mayOverrideOrBorrow || tl.OfRole(r.Role()) != nil || tl.MayPassAny(r)
}

// isOpenTo reports whether the plot is of a plan for that role, and the role may have its room now.
func (pt *Plot) isOpenTo(r *books.Role) bool {
	isForRole := pt.Plan.Request == nil && pt.Plan.Role == r
	return isForRole && (!pt.Plan.OpensWhole || pt.IsFree())
}

// OpenPlot returns the room that a Reclaim has made for a role on an agent, if the role may have that now.
func (tl *Timeline) OpenPlot(r *books.Role, ag *books.Agent) *Plot {
	if pl := tl.OfRole(r); pl != nil {
		if pt := pl.PlotOn(ag); pt != nil && pt.isOpenTo(r) {
			return pt
		}
	}
	return nil
}

// heldByBorrowersOf returns what holds keep of a role's reservations on an agent, for others that mean to borrow them.
func (tl *Timeline) heldByBorrowersOf(owner *books.Role, ag *books.Agent) (held resources.Resources) {
	for _, pt := range tl.On(ag) {
		if pl := pt.Plan; !pl.Evicts && !pt.room.Exact.IsEmpty() {
			held = held.Add(pt.room.Exact.Filter(func(item resources.Resource) bool {
				return item.AllocatableTo(owner.Name) && !item.AllocatableTo(pl.Role.Name)
			}))
		}
	}
	return held
}

// PaidFor returns the room on an agent that victims have been named for.
// It leaves out one plan, which may be nil.
func (tl *Timeline) PaidFor(ag *books.Agent, except *Plan) (paid place.Kept) {
	for _, pt := range tl.On(ag) {
		if pt.Plan.IsPaidFor() && pt.Plan != except {
			paid = paid.Plus(pt.room)
		}
	}
	return paid
}

// OpenTo returns what is free on an agent and not kept from a taker.
func (tl *Timeline) OpenTo(ag *books.Agent, t *Taker) resources.Resources {
	if !tl.hasPlotsOn(ag) && !tl.Calendar.mayBeBookedFrom(ag, t) {
		return ag.Free().Resources
	}
	return tl.KeptFrom(ag, t).Leaves(ag.Free().Resources)
}

// OpenToAll returns what is free on an agent and not kept from anybody.
func (tl *Timeline) OpenToAll(ag *books.Agent) resources.Resources {
	return tl.OpenTo(ag, new(Anybody()))
}

// KeptFromOffers is KeptFrom for a plain offer or a claim, which is not placed, and so may be cut anywhere. A hold
// never stands against quota: it yields as much of what the role is entitled to as is free nowhere else.
func (tl *Timeline) KeptFromOffers(ag *books.Agent, t *Taker, entitled resources.Quantities) place.Kept {
	if !tl.KeepsRoomOn(ag) {
		return place.Kept{}
	}
	kept := tl.KeptFrom(ag, t)
	if elsewhere := tl.books.Ledger.Available().Sub(tl.idle); !elsewhere.Contains(entitled) {
		assured := *t
		assured.IsAssured = true
		idle := kept.Plain.Min(ag.Free().Plain)
		kept.Plain = idle.Sub(entitled.Sub(elsewhere)).Max(tl.KeptFrom(ag, &assured).Plain)
	}
	return kept
}
