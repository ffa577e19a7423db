package timeline

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/resources"
)

// This file says what of others' tasks a booking cannot have recalled, and so must find room beside.

// Stay is room that a task cannot be made to give up.
type Stay struct {
	Resources resources.Resources
	Until     time.Duration
	// After, if set, is the task's booking. It stays in the room of that, and counts by itself only afterwards.
	After *Booking
}

// counts reports whether it is in the way at a time, beyond the rooms of some bookings.
func (s Stay) counts(at time.Duration, beside []*Booking) bool {
	isInItsRoom := s.After != nil && (at < s.After.End || slices.Contains(beside, s.After))
	return at < s.Until && !isInItsRoom
}

// StaysOf returns those of a task that has some room until a time. Its booking may be nil.
// While that lasts, not even the names that it lacks can be taken from the task.
func StaysOf(room resources.Resources, until time.Duration, in *Booking, isEvictable bool) []Stay {
	var stays []Stay
	if in != nil {
		if unbooked := room.Filter(in.Lacks); !unbooked.IsEmpty() {
			stays = append(stays, Stay{Resources: unbooked, Until: min(until, in.End)})
		}
	}
	if !isEvictable {
		stays = append(stays, Stay{Resources: room, Until: until, After: in})
	}
	return stays
}

// Lacks reports whether a booking has nothing of an item's name.
func (s *BookingSpec) Lacks(item resources.Resource) bool { return s.Only.Shape.Get(item.Name()) == 0 }

// IsEvictable reports whether a booking may have a task recalled.
func IsEvictable(al *books.Allocation) bool { return !al.MustStay() || al.MayBeRecalled() }

// OfTask returns the booking that a task runs in, or nil. It runs in none that has moved away from its agent.
func (c *Calendar) OfTask(al *books.Allocation) *Booking {
	return c.OfTaskOn(al.Agent, al.Terms(), al.Seat.Role)
}

// OfPlacement is OfTask for one that is on offer on an agent.
func (c *Calendar) OfPlacement(ag *books.Agent, placed *books.Placement) *Booking {
	r := job.Of(placed)
	return c.OfTaskOn(ag, &r.Terms, r.Role())
}

// OfTaskOn is OfTask for one that has yet to start.
func (c *Calendar) OfTaskOn(ag *books.Agent, terms *books.Terms, role *books.Role) *Booking {
	if terms.Booking == "" {
		return nil
	}
	for _, room := range c.On(ag) {
		if room.Has(terms, role) {
			return room.Booking
		}
	}
	return nil
}

// staysOn returns those of the tasks that run on an agent, or are on offer there.
func (c *Calendar) staysOn(ag *books.Agent) (stays []Stay) {
	for al := range ag.Allocations() {
		stays = append(stays, StaysOf(al.Booked(), al.End(), c.OfTask(al), IsEvictable(al))...)
	}
	for o := range ag.Offers() {
		stays = append(stays, c.StaysOfOffer(o, nil)...)
	}
	return stays
}

// StaysOfOffer returns those of its tasks if they were launched now.
// It leaves out the tasks of one booking, which may be nil.
func (c *Calendar) StaysOfOffer(o *books.Offer, except *Booking) (stays []Stay) {
	for _, placed := range o.Placements() {
		if in := c.OfPlacement(o.Agent, &placed); in == nil || in != except {
			until := deadline.After(c.books.Now(), job.Of(&placed).Limit())
			stays = append(stays, StaysOf(placed.Resources, until, in, !placed.IsProtected)...)
		}
	}
	return stays
}

// StayingAt returns the room of those that are in the way at a time, beyond the rooms of some bookings.
func StayingAt(stays []Stay, at time.Duration, beside ...*Booking) (room resources.Resources) {
	for _, stay := range stays {
		if stay.counts(at, beside) {
			room = room.Add(stay.Resources)
		}
	}
	return room
}
