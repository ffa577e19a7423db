package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// A booking has room on some agents for a stretch of time. This file keeps the bookings.
// Package booking decides which there are, where, and who must go for them.

// Booking is room that a role has been promised.
type Booking struct {
	BookingSpec
	BookingState
	// Timer rings at each of its times.
	Timer books.Timer
	rooms []place.Choice[*books.Agent]
}

// BookingSpec is a checked allocator.Booking. Its Spec has the id, and a gang of like tasks.
type BookingSpec struct {
	job.Spec
	Role               string
	Start, End, Notice time.Duration
}

// BookingState is the part of a booking that changes, and is plain data.
type BookingState struct {
	// IsLive says that its notice has begun, so that its room is kept.
	IsLive bool
	// Lends says that tasks which borrow may have what it leaves idle.
	Lends bool
	// IsShort says that it has lost room, and found no other.
	IsShort bool
	// Wanted is what its role's limits keep for it.
	Wanted resources.Quantities
}

// LiveFrom returns when its notice begins.
func (s *BookingSpec) LiveFrom() time.Duration { return s.Start - s.Notice }

// YieldsFrom returns the earliest that the notice of the next booking in its room may begin. Its own tasks
// that would outlast it are then recalled, so that is no longer before its end than the notice which it gave others.
func (s *BookingSpec) YieldsFrom() time.Duration { return s.End - min(s.Notice, (s.End-s.Start)/2) }

// Precedes reports whether another may have its room after it.
func (s *BookingSpec) Precedes(next *BookingSpec) bool {
	return s.End <= next.Start && s.YieldsFrom() <= next.LiveFrom()
}

// Overlaps reports whether two need their rooms at one time.
func (s *BookingSpec) Overlaps(other *BookingSpec) bool {
	return !s.Precedes(other) && !other.Precedes(s)
}

// IsAlongside reports whether it still needs its room when another's notice begins, or at a later time if one is given.
// Bookings that all overlap are each alongside the one whose notice begins last.
func (s *BookingSpec) IsAlongside(other *BookingSpec, notBefore time.Duration) bool {
	return s.LiveFrom() <= max(other.LiveFrom(), notBefore) && s.Overlaps(other)
}

// Rooms returns what it has on each agent.
func (b *Booking) Rooms() []place.Choice[*books.Agent] { return b.rooms }

// UnusedRooms returns what its tasks leave of those.
func (b *Booking) UnusedRooms() (rooms []place.Choice[*books.Agent]) {
	for _, room := range b.rooms {
		booked := BookedRoom{Booking: b, Agent: room.Agent, Room: room.Room}
		if room.Room = booked.Unused(); !room.Room.IsEmpty() {
			rooms = append(rooms, room)
		}
	}
	return rooms
}

// ChargeOf returns what some rooms cost in quota.
func ChargeOf(rooms []place.Choice[*books.Agent]) (charge resources.Quantities) {
	for _, room := range rooms {
		charge = charge.Add(room.Room.Charge())
	}
	return charge
}

// Has reports whether a task with some terms runs in it.
func (b *Booking) Has(terms *books.Terms, role *books.Role) bool {
	return terms.Booking == b.ID && resources.RoleWithin(role.Name, b.Role)
}

// BookedRoom is a booking's room on one agent.
type BookedRoom struct {
	*Booking
	Agent *books.Agent
	Room  place.Kept
}

// tasks returns the resources of the booking's tasks there, running or on offer.
func (r *BookedRoom) tasks() (tasks []resources.Resources) {
	for al := range r.Agent.Allocations() {
		if r.Has(al.Terms(), al.Seat.Role) {
			tasks = append(tasks, al.Booked())
		}
	}
	for o := range r.Agent.Offers() {
		for _, placed := range o.Placements() {
			if r.Has(&job.Of(&placed).Terms, o.Seat.Role) {
				tasks = append(tasks, placed.Resources)
			}
		}
	}
	return tasks
}

// AsUsed returns it with the devices that its tasks have any part of, in place of the like ones that were booked.
func (r *BookedRoom) AsUsed() place.Kept {
	if !r.IsLive || !r.Agent.HasDevices() {
		return r.Room
	}
	used := resources.Sum(r.tasks()...)
	isInUse := func(item resources.Resource) bool {
		return item.IsDevice() && !used.Intersect(resources.Of(item)).IsEmpty()
	}
	return r.Room.MovedInto(r.Agent.Total().Filter(isInUse))
}

// Unused returns what the booking's tasks leave of it.
func (r *BookedRoom) Unused() place.Kept {
	room := r.AsUsed()
	for _, task := range r.tasks() {
		room = room.After(task)
	}
	return room
}

// BookedAt returns the first start among an agent's bookings whose notice has not begun, or deadline.Never.
func (c *Calendar) BookedAt(ag *books.Agent) time.Duration {
	first := deadline.Never
	for _, room := range c.On(ag) {
		if !room.IsLive {
			first = min(first, room.Start)
		}
	}
	return first
}

// Calendar is all bookings.
type Calendar struct {
	books   *books.Books
	watcher Watcher
	byID    map[string]*Booking
	onAgent map[*books.Agent][]BookedRoom // by id
	live    []*Booking                    // by id
	byStart []*Booking
	// peaksUnder has those that have been asked for since a booking last changed, by role.
	peaksUnder map[string][]QuotaPeak
}

func newCalendar(b *books.Books, watcher Watcher) Calendar {
	return Calendar{
		books: b, watcher: watcher, byID: map[string]*Booking{}, onAgent: map[*books.Agent][]BookedRoom{},
		peaksUnder: map[string][]QuotaPeak{},
	}
}

// Get returns nil if there is no such booking, or no more.
func (c *Calendar) Get(id string) *Booking { return c.byID[id] }

// IsEmpty reports whether there is none.
func (c *Calendar) IsEmpty() bool { return len(c.byID) == 0 }

// Len returns how many there are.
func (c *Calendar) Len() int { return len(c.byID) }

// All returns them in order.
func (c *Calendar) All() []*Booking { return slices.Clone(c.byStart) }

// SortBookings sorts in place: by start, and then by id.
func SortBookings(bookings []*Booking) []*Booking {
	slices.SortFunc(bookings, byStart)
	return bookings
}

func byStart(a, b *Booking) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID))
}

// Live returns those whose room is kept now.
func (c *Calendar) Live() []*Booking { return c.live }

// On returns the rooms on an agent.
func (c *Calendar) On(ag *books.Agent) []BookedRoom {
	if len(c.onAgent) == 0 {
		return nil
	}
	return c.onAgent[ag]
}

// Of returns the booking that a request or a task runs in, or nil.
func (c *Calendar) Of(terms *books.Terms, role *books.Role) *Booking {
	if terms.Booking == "" {
		return nil
	}
	if b := c.byID[terms.Booking]; b != nil && b.Has(terms, role) {
		return b
	}
	return nil
}

// OfRequest is Of for a request.
func (c *Calendar) OfRequest(r *job.Request) *Booking { return c.Of(&r.Terms, r.Role()) }

// Add adds one with no room yet. Its id must not be in use.
func (c *Calendar) Add(b *Booking) {
	c.byID[b.ID] = b
	at, _ := slices.BinarySearchFunc(c.byStart, b, byStart)
	c.byStart = slices.Insert(c.byStart, at, b)
	clear(c.peaksUnder)
	c.Change(b, b.BookingState)
}

// Remove gives a booking's room back.
func (c *Calendar) Remove(b *Booking) {
	c.Move(b, nil)
	c.Change(b, BookingState{})
	delete(c.byID, b.ID)
	at, _ := slices.BinarySearchFunc(c.byStart, b, byStart)
	c.byStart = slices.Delete(c.byStart, at, at+1)
	clear(c.peaksUnder)
}

// Move gives a booking other room.
func (c *Calendar) Move(b *Booking, rooms []place.Choice[*books.Agent]) {
	left := b.rooms
	c.setRooms(b, rooms)
	c.announce(left)
	c.announce(rooms)
}

// TryMove is Move for a trial, of which nobody hears. It must be undone before the event ends.
func (c *Calendar) TryMove(b *Booking, rooms []place.Choice[*books.Agent]) (undo func()) {
	left := b.rooms
	c.setRooms(b, rooms)
	return func() { c.setRooms(b, left) }
}

func (c *Calendar) setRooms(b *Booking, rooms []place.Choice[*books.Agent]) {
	for _, room := range b.rooms {
		ag := room.Agent
		c.onAgent[ag] = slices.DeleteFunc(slices.Clone(c.onAgent[ag]), func(r BookedRoom) bool {
			return r.Booking == b
		})
		if len(c.onAgent[ag]) == 0 {
			delete(c.onAgent, ag)
		}
	}
	b.rooms = rooms
	clear(c.peaksUnder)
	for _, room := range rooms {
		on := c.onAgent[room.Agent]
		on = append(on, BookedRoom{b, room.Agent, room.Room})
		slices.SortFunc(on, func(a, b BookedRoom) int { return cmp.Compare(a.ID, b.ID) })
		c.onAgent[room.Agent] = on
	}
}

// Change gives a booking another state.
func (c *Calendar) Change(b *Booking, to BookingState) {
	was := b.BookingState
	b.BookingState = to
	c.live = slices.DeleteFunc(slices.Clone(c.live), func(other *Booking) bool { return other == b })
	if to.IsLive {
		c.live = append(c.live, b)
		slices.SortFunc(c.live, func(a, b *Booking) int { return cmp.Compare(a.ID, b.ID) })
	}
	if was.IsLive != to.IsLive || was.Lends != to.Lends {
		c.announce(b.rooms)
	}
	if !to.Wanted.Contains(was.Wanted) {
		c.watcher.QuotaOpened()
	}
}

func (c *Calendar) announce(rooms []place.Choice[*books.Agent]) {
	for _, room := range rooms {
		c.watcher.CalendarChanged(room.Agent)
	}
}

// Lends reports whether any has idle room for tasks that borrow.
func (c *Calendar) Lends() bool {
	return slices.ContainsFunc(c.live, func(b *Booking) bool { return b.Lends })
}
