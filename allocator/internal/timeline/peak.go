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
// together only as a notice begins. But tasks that cannot be recalled need only be gone by a start, so those moments
// count too. This file finds the bookings that need their rooms at each of both.

// Peak is rooms that are needed on an agent at one time.
type Peak []BookedRoom

// peakOf returns those of some rooms that are alongside a booking, as [BookingSpec.IsAlongside] says.
func peakOf(rooms []BookedRoom, last *BookingSpec, notBefore time.Duration) Peak {
	return slices.DeleteFunc(slices.Clone(rooms), func(r BookedRoom) bool { return !r.IsAlongside(last, notBefore) })
}

// runningAt returns those of some rooms whose bookings have started by a time, and have not ended.
func runningAt(rooms []BookedRoom, at time.Duration) Peak {
	return slices.DeleteFunc(slices.Clone(rooms), func(r BookedRoom) bool { return at < r.Start || r.End <= at })
}

// PeaksBeside returns those that others have on an agent during a booking. Own, which may be nil, is left out.
func (c *Calendar) PeaksBeside(spec *BookingSpec, own *Booking, ag *books.Agent) (peaks []Peak) {
	isApart := func(r BookedRoom) bool { return r.Booking == own || !r.Overlaps(spec) }
	rivals := slices.DeleteFunc(slices.Clone(c.On(ag)), isApart)
	for _, last := range rivals {
		atNotice := peakOf(rivals, &last.BookingSpec, spec.LiveFrom())
		peaks = append(peaks, atNotice, runningAt(rivals, max(last.Start, spec.Start)))
	}
	return peaks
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
// A booking that is not yet live counts only beside whole devices. Those may be exchanged for any that are free,
// while other room stays where it was found to fit.
func (c *Calendar) PinnedBeside(b *Booking, ag *books.Agent) resources.Resources {
	return c.pinnedBeside(b, ag, anyBooking)
}

func (c *Calendar) pinnedBeside(b *Booking, ag *books.Agent, counts func(*Booking) bool) (most resources.Resources) {
	if isPinned := func(r BookedRoom) bool { return !r.Room.IsByAmount() }; !slices.ContainsFunc(c.On(ag), isPinned) {
		return most
	}
	mayStray := slices.ContainsFunc(c.On(ag), func(r BookedRoom) bool {
		return r.Booking == b && !r.Room.Unpinned().Exact.IsEmpty()
	})
	for _, peak := range c.PeaksBeside(&b.BookingSpec, b, ag) {
		var pinned resources.Resources
		for _, r := range peak {
			if counts(r.Booking) && (r.IsLive || mayStray) {
				pinned = pinned.Add(r.Unused().Pinned())
			}
		}
		most = leastWithBoth(most, pinned)
	}
	return most
}

// leastWithBoth is for pinned room. Unlike [place.Kept.Max], it never takes one device for another.
func leastWithBoth(a, b resources.Resources) resources.Resources { return a.Add(b.Sub(a)) }
