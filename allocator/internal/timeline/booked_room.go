package timeline

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/place"
)

// This file is the rule for the room that bookings keep from others.

// anyBooking is the filter of bookings that leaves none out.
func anyBooking(*Booking) bool { return true }

// LiveRoom returns what the bookings on an agent keep from a taker now, and one of those that keep any.
func (tl *Timeline) LiveRoom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	return tl.liveRoom(ag, t, anyBooking)
}

func (tl *Timeline) liveRoom(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	for _, r := range tl.Calendar.On(ag) {
		borrows := r.Lends && t.MayBeRecalled
		if r.IsLive && !tl.endsBy(t, r.Start) && !borrows && counts(r.Booking) {
			kept, by = kept.Plus(r.Unused()), r.Booking
		}
	}
	return kept, by
}

// WouldStayInto reports whether a taker could neither be evicted for a booking, nor be gone by its start.
func (tl *Timeline) WouldStayInto(t *Taker, b *Booking) bool {
	r := t.Request
	if r == nil || tl.endsBy(t, b.Start) {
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
		if most := kept.Max(tl.keptFor(peakOf(rooms, &r.BookingSpec, 0), ag, t)); !most.Equal(kept) {
			kept, by = most, r.Booking
		}
	}
	return kept, by
}

// keptFor returns what a taker that could not be evicted must leave on an agent, so that a peak has its rooms.
func (tl *Timeline) keptFor(peak Peak, ag *books.Agent, t *Taker) place.Kept {
	total, booked := ag.Total().Firm(), peak.Room()
	needed := booked.Plus(place.Keep(StayingAt(tl.staysOn(ag), peak.At(), peak.Bookings()...)))
	switch {
	case t.Means == ByFreeRoom:
		// All else that is in use will have gone by then, or can be recalled.
		return needed.Minus(place.Keep(total.Sub(ag.Free().Resources)))
	case needed.Leaves(total).Quantities().Contains(t.Request.Charge()):
		return place.Kept{}
	}
	// It does not fit beside the peak, and victims are no help: the bookings count on their room already.
	return booked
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

// BookedAfter is BookedFrom for a request in its own booking's room.
// Those that overlap that booking have room of their own, so it is kept from the request only for those that follow.
func (tl *Timeline) BookedAfter(b *Booking, ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	kept, by = tl.bookedFrom(ag, t, func(other *Booking) bool { return b.Precedes(&other.BookingSpec) })
	if by != nil && by.IsLive {
		// What is free may be needed by the follower and by the other live bookings at once.
		all, _ := tl.liveRoom(ag, t, func(other *Booking) bool { return other != b })
		kept = kept.Max(all)
	}
	kept.Exact = kept.Exact.Add(tl.Calendar.PinnedBeside(b, ag))
	return kept, by
}

func (tl *Timeline) bookedFrom(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	if !tl.mayBeBookedFrom(ag, t) {
		return kept, nil
	}
	live, first := tl.liveRoom(ag, t, counts)
	ahead, next := tl.roomAhead(ag, t, counts)
	return live.Max(ahead), cmp.Or(first, next)
}

// FitsBesideBookings reports whether a request's plan has its room once the live bookings have
// theirs, or waits for them to end.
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
