package timeline

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file is the rule for what bookings keep from others: of room, and of their roles' limits.

// IsEvictable reports whether a booking may have a task recalled.
func (c *Calendar) IsEvictable(al *books.Allocation) bool {
	return !al.MustStay() || al.MayBeRecalled()
}

// LiveRoom returns what the bookings on an agent keep from a taker now, and one of those that keep any.
func (tl *Timeline) LiveRoom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	for _, r := range tl.Calendar.On(ag) {
		endsInTime := t.Limit <= r.Start-tl.books.Now()
		borrows := r.Lends && t.MayBeRecalled
		if r.IsLive && !endsInTime && !borrows {
			kept, by = kept.Plus(r.Unused()), r.Booking
		}
	}
	return kept, by
}

// WouldStayInto reports whether a taker could neither be evicted for a booking, nor be gone by its start.
func (t *Taker) WouldStayInto(b *Booking) bool {
	return t.Request != nil && t.Request.Protected && t.Limit > b.Start-t.Request.Seat.Books().Now()
}

// roomAhead returns what the bookings to come keep from a taker that could not be evicted for them.
func (tl *Timeline) roomAhead(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	for _, r := range tl.Calendar.On(ag) {
		if !r.IsLive && t.WouldStayInto(r.Booking) {
			kept, by = kept.Plus(r.Room), r.Booking
		}
	}
	if by == nil {
		return kept, nil
	}
	for al := range ag.Allocations() {
		if tl.Calendar.IsEvictable(al) && tl.Calendar.Of(al.Terms(), al.Seat.Role) == nil {
			kept = kept.Minus(place.Keep(al.Booked()))
		}
	}
	return kept, by
}

// BookedFrom returns all that bookings keep from a taker on an agent, and one of those that do.
func (tl *Timeline) BookedFrom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	if len(tl.Calendar.On(ag)) == 0 {
		return kept, nil
	}
	live, first := tl.LiveRoom(ag, t)
	ahead, next := tl.roomAhead(ag, t)
	return live.Plus(ahead), cmp.Or(first, next)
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

// leaveBooked narrows a taker's budget by what the limits of its role keep for bookings.
func (tl *Timeline) leaveBooked(budget *ledger.Budget, t *Taker) {
	for limiter := t.Role; limiter != nil && !tl.Calendar.IsEmpty(); limiter = limiter.Parent {
		limits := limiter.Account.Quota().Limits
		if limits.IsEmpty() {
			continue
		}
		clamp := func(left resources.Limits) {
			budget.Amount, budget.Entitled = left.Clamp(budget.Amount), left.Clamp(budget.Entitled)
		}
		if wanted := tl.Calendar.WantedUnder(limiter); !wanted.IsEmpty() {
			clamp(limiter.Account.UnusedLimits().Sub(wanted))
		}
		if t.Request != nil && t.Request.Protected {
			clamp(limits.Sub(limiter.Account.Charged(ledger.Protected).Add(tl.Calendar.mostAtOnce(limiter, t))))
		}
	}
}

// mostAtOnce returns the most that the bookings under a role need together, among those that a taker would stay into.
func (c *Calendar) mostAtOnce(limiter *books.Role, t *Taker) (most resources.Quantities) {
	var running []*Booking
	for _, b := range c.All() {
		if !resources.RoleWithin(b.Role, limiter.Name) || !t.WouldStayInto(b) {
			continue
		}
		running = append(slices.DeleteFunc(running, func(other *Booking) bool { return !other.Overlaps(&b.BookingSpec) }), b)
		var together resources.Quantities
		for _, other := range running {
			for _, room := range other.rooms {
				together = together.Add(room.Room.Charge())
			}
		}
		most = most.Max(together)
	}
	return most
}

// WantedUnder returns what a role's limits keep for its bookings, and for those below it.
func (c *Calendar) WantedUnder(limiter *books.Role) (wanted resources.Quantities) {
	for _, b := range c.live {
		if resources.RoleWithin(b.Role, limiter.Name) {
			wanted = wanted.Add(b.Wanted)
		}
	}
	return wanted
}
