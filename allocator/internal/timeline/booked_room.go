package timeline

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file is the rule for the room that bookings keep from others.

// anyBooking is the filter of bookings that leaves none out.
func anyBooking(*Booking) bool { return true }

// LiveRoom returns what the bookings on an agent keep from a taker now, and one of those that keep any.
func (c *Calendar) LiveRoom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	live := c.liveRoom(ag, t, anyBooking)
	return live.all(), live.by
}

// liveRoom is what some live bookings keep on an agent.
type liveRoom struct {
	// loose is that for which like room would do. Pinned is the rest. It is kept apart, as parts of a device may add up to a whole one.
	loose  place.Kept
	pinned resources.Resources
	by     *Booking
}

// liveRoom also has what is pinned beside each, as that is cleared along with the booking's own room.
func (c *Calendar) liveRoom(ag *books.Agent, t *Taker, counts func(*Booking) bool) (live liveRoom) {
	var withNeighbours []resources.Resources
	for _, r := range c.On(ag) {
		borrows := r.Lends && t.MayBeRecalled
		if !r.IsLive || t.endsBy(r.Start, c.books.Now()) || borrows || !counts(r.Booking) {
			continue
		}
		unused := r.Unused()
		pinned := unused.Pinned()
		live = liveRoom{live.loose.Plus(unused.Unpinned()), live.pinned.Add(pinned), r.Booking}
		withNeighbours = append(withNeighbours, pinned.Add(c.pinnedBeside(r.Booking, ag, counts)))
	}
	for _, pinned := range withNeighbours {
		live.pinned = leastWithBoth(live.pinned, pinned)
	}
	return live
}

func (l liveRoom) all() place.Kept { return l.loose.Plus(place.Kept{Exact: l.pinned}) }

// keptFrom returns all of it. But for a taker of free room, it names the very devices that are kept of what is free.
// Those then stay the same, whatever else is kept beside them. If too few are free, it names those that are coming
// free, as package booking counts on these: a task on the idle part of one would be recalled at once.
func (l liveRoom) keptFrom(t *Taker, ag *books.Agent) place.Kept {
	if t.Means != ByFreeRoom {
		return l.all()
	}
	free := ag.Free().Resources
	if !l.loose.Exact.IsEmpty() {
		l.loose = l.loose.MovedInto(free.Add(l.by.leftInTimeOn(ag)).Sub(l.pinned))
	}
	l.pinned = l.pinned.Intersect(free)
	l.loose = l.loose.MovedInto(free.Sub(l.pinned))
	return l.all()
}

// IsLeftInTimeBy reports whether a task is leaving, or will have ended by the booking's start.
func (b *Booking) IsLeftInTimeBy(al *books.Allocation) bool {
	if al.Recalled() == 0 {
		return al.End() <= b.Start
	}
	return al.IsLeaving()
}

func (b *Booking) leftInTimeOn(ag *books.Agent) (room resources.Resources) {
	for al := range ag.Allocations() {
		if b.IsLeftInTimeBy(al) {
			room = room.Add(al.Taken())
		}
	}
	return room
}

// WouldStayInto reports whether a taker could neither be evicted for a booking, nor be gone by its start.
func (c *Calendar) WouldStayInto(t *Taker, b *Booking) bool {
	r := t.Request
	if r == nil || t.endsBy(b.Start, c.books.Now()) {
		return false
	}
	own := c.OfRequest(r)
	isInOverlapping := own != nil && !own.Precedes(&b.BookingSpec)
	return own != b && (r.Protected || isInOverlapping)
}

// roomAhead returns what bookings keep from a taker that could not be evicted for them.
func (c *Calendar) roomAhead(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	rooms := c.On(ag)
	for _, r := range rooms {
		if !c.WouldStayInto(t, r.Booking) || !counts(r.Booking) {
			continue
		}
		for _, peak := range [...]Peak{peakOf(rooms, &r.BookingSpec, 0), runningAt(rooms, r.Start)} {
			if most := kept.Max(c.keptFor(peak, ag, t)); !most.Equal(kept) {
				kept, by = most, r.Booking
			}
		}
	}
	return kept, by
}

// keptFor returns what a taker that could not be evicted must leave on an agent, so that a peak has its rooms.
func (c *Calendar) keptFor(peak Peak, ag *books.Agent, t *Taker) place.Kept {
	total, booked := ag.Total().Firm(), peak.Room()
	staying := StayingAt(c.staysOn(ag), peak.At(), peak.Bookings()...)
	// A device that a task stays on is of no use to a booking, which then needs another.
	needed := booked.MovedInto(total.Sub(staying)).Plus(place.Keep(staying))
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
func (c *Calendar) mayBeBookedFrom(ag *books.Agent, t *Taker) bool {
	binds := func(r BookedRoom) bool { return r.IsLive || c.WouldStayInto(t, r.Booking) }
	return slices.ContainsFunc(c.On(ag), binds)
}

// BookedFrom returns all that bookings keep from a taker on an agent, and one of those that do.
func (c *Calendar) BookedFrom(ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	return c.bookedFrom(ag, t, anyBooking)
}

// BookedAfter is BookedFrom for a request in its own booking's room.
// Those that overlap that booking have room of their own, so it is kept from the request only for those that follow.
func (c *Calendar) BookedAfter(b *Booking, ag *books.Agent, t *Taker) (kept place.Kept, by *Booking) {
	kept, by = c.bookedFrom(ag, t, func(other *Booking) bool { return b.Precedes(&other.BookingSpec) })
	if by != nil && by.IsLive {
		// What is free may be needed by the follower and by the other live bookings at once.
		others := c.liveRoom(ag, t, func(other *Booking) bool { return other != b })
		kept = kept.Max(others.keptFrom(t, ag))
	}
	kept.Exact = kept.Exact.Add(c.PinnedBeside(b, ag))
	return kept, by
}

func (c *Calendar) bookedFrom(ag *books.Agent, t *Taker, counts func(*Booking) bool) (kept place.Kept, by *Booking) {
	if !c.mayBeBookedFrom(ag, t) {
		return kept, nil
	}
	live := c.liveRoom(ag, t, counts)
	ahead, next := c.roomAhead(ag, t, counts)
	return live.keptFrom(t, ag).Max(ahead), cmp.Or(live.by, next)
}

// FitsBesideBookings reports whether a request's plan has its room once the live bookings have
// theirs, or waits for them to end.
func (c *Calendar) FitsBesideBookings(pl *Plan) bool {
	for _, pt := range pl.plots {
		needed := pt.room
		for _, r := range c.On(pt.Agent) {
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
