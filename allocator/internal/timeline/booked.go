package timeline

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file is the rule for what bookings keep from others: of room, and of their roles' limits.

// anyBooking is the filter of bookings that leaves none out.
func anyBooking(*Booking) bool { return true }

// LiveRoom returns what the bookings on an agent keep from a taker now, and one of those that keep any.
func (tl *Timeline) LiveRoom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	return tl.liveRoom(ag, t, anyBooking)
}

func (tl *Timeline) liveRoom(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	for _, r := range tl.Calendar.On(ag) {
		endsInTime := t.Limit <= r.Start-tl.books.Now()
		borrows := r.Lends && t.MayBeRecalled
		if r.IsLive && !endsInTime && !borrows && counts(r.Booking) {
			kept, by = kept.Plus(r.Unused()), r.Booking
		}
	}
	return kept, by
}

// WouldStayInto reports whether a taker could neither be evicted for a booking, nor be gone by its start.
func (tl *Timeline) WouldStayInto(t *Taker, b *Booking) bool {
	r := cmp.Or(t.Request, t.Beyond)
	if r == nil || t.Limit <= b.Start-tl.books.Now() {
		return false
	}
	own := tl.Calendar.OfRequest(r)
	isInOverlapping := own != nil && !own.Precedes(&b.BookingSpec)
	return own != b && (r.Protected || isInOverlapping)
}

// roomAhead returns what bookings keep from a taker that could not be evicted for them.
func (tl *Timeline) roomAhead(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	rooms := tl.Calendar.On(ag)
	for _, r := range rooms {
		if !tl.WouldStayInto(t, r.Booking) || !counts(r.Booking) {
			continue
		}
		if more := tl.keptFor(PeakOf(rooms, &r.BookingSpec, 0), ag, t).Minus(kept); !more.IsEmpty() {
			kept, by = kept.Plus(more), r.Booking
		}
	}
	return kept, by
}

// keptFor returns what a taker that stays must leave on an agent, for the rooms of a peak to be there.
func (tl *Timeline) keptFor(peak Peak, ag *books.Agent, t *Taker) place.Kept {
	total := ag.Total().Firm()
	staying := StayingAt(tl.staysOn(ag), peak.At, peak.Bookings...)
	needed := peak.Room.Plus(place.Keep(staying))
	switch {
	case t.Means == ByFreeRoom:
		// All else that is in use will have gone by then, or can be recalled.
		return needed.Minus(place.Keep(total.Sub(ag.Free().Resources)))
	case needed.Leaves(total).Quantities().Contains(t.Request.Charge()):
		return place.Kept{}
	}
	return peak.Room // whoever it evicted would have gone for the booking
}

// mayBeBookedFrom is a quick test, which is false only if no booking keeps anything from a taker on an agent.
func (tl *Timeline) mayBeBookedFrom(ag *books.Agent, t *Taker) bool {
	binds := func(r BookedRoom) bool { return r.IsLive || tl.WouldStayInto(t, r.Booking) }
	return slices.ContainsFunc(tl.Calendar.On(ag), binds)
}

// BookedFrom returns all that bookings keep from a taker on an agent, and one of those that do.
func (tl *Timeline) BookedFrom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	return tl.bookedFrom(ag, t, anyBooking)
}

// BookedAfter is BookedFrom for the room of a booking and its own request. Only those that follow it can keep any of that.
func (tl *Timeline) BookedAfter(b *Booking, ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	kept, by = tl.bookedFrom(ag, t, func(other *Booking) bool { return b.Precedes(&other.BookingSpec) })
	if by != nil && by.IsLive {
		// That needs its room beside all others that do.
		all, _ := tl.liveRoom(ag, t, func(other *Booking) bool { return other != b })
		kept = kept.Plus(all.Minus(kept))
	}
	kept.Exact = kept.Exact.Add(tl.Calendar.PinnedBeside(b, ag))
	return kept, by
}

// PinnedBeside returns what the bookings that overlap one have yet to use on an agent, and nothing else would do for.
// That is such as a part of a device. The booking's own tasks stay off it, so it must not count on that.
func (c *Calendar) PinnedBeside(b *Booking, ag *books.Agent) (pinned resources.Resources) {
	isApart := func(r BookedRoom) bool { return r.Booking == b || !r.Overlaps(&b.BookingSpec) }
	beside := slices.DeleteFunc(slices.Clone(c.On(ag)), isApart)
	for _, last := range beside {
		var atOnce resources.Resources // those that follow each other may have the same part
		for _, r := range beside {
			if r.IsAlongside(&last.BookingSpec, 0) {
				atOnce = atOnce.Add(r.Unused().Pinned())
			}
		}
		pinned = pinned.Add(atOnce.Sub(pinned))
	}
	return pinned
}

func (tl *Timeline) bookedFrom(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	if !tl.mayBeBookedFrom(ag, t) {
		return kept, nil
	}
	live, first := tl.liveRoom(ag, t, counts)
	ahead, next := tl.roomAhead(ag, t, counts)
	return live.Plus(ahead.Minus(live)), cmp.Or(first, next)
}

// FitsBesideBookings reports whether a request's plan has its room once the live bookings have theirs, or waits for them to end.
func (tl *Timeline) FitsBesideBookings(pl *Plan) bool {
	for _, pt := range pl.plots {
		needed := pt.room
		for _, r := range tl.Calendar.On(pt.Agent) {
			if r.IsLive && (pl.Evicts || pl.ReadyAt < r.End) {
				needed = needed.Plus(r.Room)
			}
		}
		if !needed.Equal(pt.room) && !needed.IsIn(pt.Agent.Total()) {
			return false
		}
	}
	return true
}

// Limiters yields those that have limits, of a role and its ancestors. The role may be nil.
func Limiters(r *books.Role) iter.Seq[*books.Role] {
	return func(yield func(*books.Role) bool) {
		for above := r; above != nil; above = above.Parent {
			if !above.Account.Quota().Limits.IsEmpty() && !yield(above) {
				return
			}
		}
	}
}

// leaveBooked narrows a taker's budget by what the limits of its role keep for bookings.
func (tl *Timeline) leaveBooked(budget *ledger.Budget, t *Taker) {
	if tl.Calendar.IsEmpty() {
		return
	}
	left := tl.LimitsBesideBookings(t.Role)
	for limiter := t.Role; limiter != nil; limiter = limiter.Parent {
		left = left.Min(tl.limitsIfProtected(limiter, t))
	}
	budget.Amount, budget.Entitled = left.Clamp(budget.Amount), left.Clamp(budget.Entitled)
}

// LimitsBesideBookings returns what is left of those limits on a role that keep anything for bookings now.
func (tl *Timeline) LimitsBesideBookings(r *books.Role) (left resources.Limits) {
	for ; r != nil && len(tl.Calendar.live) > 0; r = r.Parent {
		if r.Account.Quota().Limits.IsEmpty() {
			continue
		}
		if wanted := tl.Calendar.WantedUnder(r, anyBooking); !wanted.IsEmpty() {
			left = left.Min(r.Account.UnusedLimits().Sub(wanted))
		}
	}
	return left
}

// limitsIfProtected returns what a role's limits leave to a protected taker, beside the bookings that it would stay into.
// It has no limits for any other.
func (tl *Timeline) limitsIfProtected(limiter *books.Role, t *Taker) resources.Limits {
	limits := limiter.Account.Quota().Limits
	if t.Request == nil || !t.Request.Protected || limits.IsEmpty() {
		return resources.Limits{}
	}
	own := tl.Calendar.OfRequest(t.Request)
	var most resources.Quantities
	for b, together := range tl.Calendar.Peaks(limiter) {
		if tl.WouldStayInto(t, b) && (own == nil || own.Precedes(&b.BookingSpec)) {
			most = most.Max(together)
		}
	}
	return limits.Sub(limiter.Account.Charged(ledger.Protected).Add(most))
}

// Peaks yields each booking under a role, with what it and the earlier ones that it overlaps cost in quota.
func (c *Calendar) Peaks(limiter *books.Role) iter.Seq2[*Booking, resources.Quantities] {
	return func(yield func(*Booking, resources.Quantities) bool) {
		var running []*Booking
		for _, b := range c.All() {
			if !resources.RoleWithin(b.Role, limiter.Name) {
				continue
			}
			running = slices.DeleteFunc(running, func(other *Booking) bool { return other.Precedes(&b.BookingSpec) })
			running = append(running, b)
			var together resources.Quantities
			for _, other := range running {
				for _, room := range other.rooms {
					together = together.Add(room.Room.Charge())
				}
			}
			if !yield(b, together) {
				return
			}
		}
	}
}

// WantedUnder returns what a role's limits keep for some of its bookings, and of those below it.
func (c *Calendar) WantedUnder(limiter *books.Role, counts func(*Booking) bool) (wanted resources.Quantities) {
	for _, b := range c.live {
		if resources.RoleWithin(b.Role, limiter.Name) && counts(b) {
			wanted = wanted.Add(b.Wanted)
		}
	}
	return wanted
}

// LimitsIn returns what limits leave to a request in its booking. Of other bookings, only those that follow it keep any.
func (tl *Timeline) LimitsIn(b *Booking, t *Taker) (left resources.Limits) {
	isOutlasted := func(next *Booking) bool { return b.Precedes(&next.BookingSpec) && t.Limit > next.Start-tl.books.Now() }
	for limiter := t.Role; limiter != nil; limiter = limiter.Parent {
		unused := limiter.Account.UnusedLimits().Sub(tl.Calendar.WantedUnder(limiter, isOutlasted))
		left = left.Min(unused).Min(tl.limitsIfProtected(limiter, t))
	}
	return left
}

// LimitsBelow returns what is left to a role of the limits below the booking's own role, such as one user's in a team.
// The booking was not checked against those, so it promises nothing under them and has nobody recalled for them.
func (b *Booking) LimitsBelow(r *books.Role) (left resources.Limits) {
	for ; r != nil && r.Name != b.Role && resources.RoleWithin(r.Name, b.Role); r = r.Parent {
		left = left.Min(r.Account.UnusedLimits())
	}
	return left
}

// ChargeBookings changes a ledger as if the room that is kept for bookings were on offer to their roles.
// Searches for victims go by that, so that a role cannot have its guarantee twice.
func (tl *Timeline) ChargeBookings(trial *ledger.Trial) {
	for _, b := range tl.Calendar.live {
		if r := tl.books.Roles.Nearest(b.Role); r != nil && !b.Wanted.IsEmpty() {
			trial.Take(r.Account, ledger.Offered, b.Wanted, b.Wanted)
		}
	}
}
