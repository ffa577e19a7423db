package timeline

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Bookings that follow each other share their room, so what an agent must have is not the sum of all. More comes
// together only as a notice begins. This file finds the bookings that need their rooms at each of those moments.

// Peak is rooms that are needed on an agent at one time.
type Peak []BookedRoom

// peakOf returns those of some rooms that are alongside a booking, as [BookingSpec.IsAlongside] says.
func peakOf(rooms []BookedRoom, last *BookingSpec, notBefore time.Duration) Peak {
	return slices.DeleteFunc(slices.Clone(rooms), func(r BookedRoom) bool { return !r.IsAlongside(last, notBefore) })
}

// PeaksBeside returns those that others have on an agent during a booking. Own, which may be nil, is left out.
func (c *Calendar) PeaksBeside(spec *BookingSpec, own *Booking, ag *books.Agent) []Peak {
	isApart := func(r BookedRoom) bool { return r.Booking == own || !r.Overlaps(spec) }
	rivals := slices.DeleteFunc(slices.Clone(c.On(ag)), isApart)
	return list.Mapped(rivals, func(last BookedRoom) Peak { return peakOf(rivals, &last.BookingSpec, spec.LiveFrom()) })
}

// Bookings returns those that the rooms are of.
func (p Peak) Bookings() []*Booking {
	return list.Mapped(p, func(r BookedRoom) *Booking { return r.Booking })
}

// At returns when the last of them starts.
func (p Peak) At() (start time.Duration) {
	for _, r := range p {
		start = max(start, r.Start)
	}
	return start
}

// Room returns the sum.
func (p Peak) Room() (room place.Kept) {
	for _, r := range p {
		room = room.Plus(r.AsUsed())
	}
	return room
}

// PinnedBeside returns what the bookings that overlap one have yet to use on an agent, and nothing else would do for,
// such as a part of a device. The booking's own tasks stay off that, so it must not count on it.
func (c *Calendar) PinnedBeside(b *Booking, ag *books.Agent) resources.Resources {
	return c.pinnedBeside(b, ag, anyBooking)
}

func (c *Calendar) pinnedBeside(b *Booking, ag *books.Agent, counts func(*Booking) bool) (most resources.Resources) {
	if isPinned := func(r BookedRoom) bool { return !r.Room.IsByAmount() }; !slices.ContainsFunc(c.On(ag), isPinned) {
		return most
	}
	for _, peak := range c.PeaksBeside(&b.BookingSpec, b, ag) {
		var pinned resources.Resources
		for _, r := range peak {
			if counts(r.Booking) {
				pinned = pinned.Add(r.Unused().Pinned())
			}
		}
		most = leastWithBoth(most, pinned)
	}
	return most
}

// leastWithBoth is for pinned room. Unlike [place.Kept.Max], it never takes one device for another.
func leastWithBoth(a, b resources.Resources) resources.Resources { return a.Add(b.Sub(a)) }
