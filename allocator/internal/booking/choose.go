package booking

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file chooses the agents of a booking.

// search is one look for a booking's room.
type search struct {
	*Desk
	spec *timeline.BookingSpec
	// own is the booking whose room and tasks are not in the way, or nil.
	own *timeline.Booking
	// evictsNobody counts on no task to go before its time limit.
	evictsNobody bool
	// countsOffers takes the tasks that are on offer as launched.
	countsOffers bool
	// changes are tasks as a call would leave them, or nil.
	changes *changes
	// isClusterEmpty leaves tasks, windows and other bookings aside.
	isClusterEmpty bool
}

// find fills agents in the order given. Under rules a fit looks at all that it is shown, so it is shown only the first
// few, and eight times as many each time that it fails.
func (s *search) find(agents iter.Seq[*books.Agent]) ([]place.Choice[*books.Agent], bool) {
	if len(s.spec.Rules) == 0 {
		return s.findAmong(agents)
	}
	var shown []*books.Agent
	tryAt := firstAgentsTried + s.spec.Count
	for ag := range agents {
		if len(shown) == tryAt {
			if rooms, fits := s.findAmong(slices.Values(shown)); fits {
				return rooms, true
			}
			tryAt *= 8
		}
		shown = append(shown, ag)
	}
	return s.findAmong(slices.Values(shown))
}

const firstAgentsTried = 64

func (s *search) findAmong(agents iter.Seq[*books.Agent]) ([]place.Choice[*books.Agent], bool) {
	gang := place.Gang[*books.Agent]{
		Parts: []place.Part[*books.Agent]{{Task: s.task(), Tasks: s.spec.Count, Agents: agents, RoomOn: s.roomOn}},
		Rules: s.rules(),
	}
	if limits := s.limitsBesideReservations(); !limits.IsEmpty() && !s.isClusterEmpty {
		gang.Budget = place.Budget{Bounded: true, Amount: limits.Clamp(s.books.Totals.Exposure())}
	}
	spots, fits := gang.Fit()
	return place.Merge(list.Mapped(spots, place.ChoiceOf)), fits
}

func (s *search) task() *place.Task {
	return &place.Task{Shape: s.spec.Only.Shape, Models: s.spec.Only.Models}
}

func (s *search) rules() (rules job.Rules) {
	if len(s.spec.Rules) == 0 {
		return rules
	}
	return job.Rules{Arrangement: place.Arrange(s.spec.Rules, nil), HostOf: (*books.Agent).AsHost}
}

// ownAgentsFirst yields those that the booking has, and then the rest by id.
func (s *search) ownAgentsFirst(yield func(*books.Agent) bool) {
	isOwn := map[*books.Agent]bool{}
	if s.own != nil {
		for _, room := range s.own.Rooms() {
			if isOwn[room.Agent] = true; !yield(room.Agent) {
				return
			}
		}
	}
	for ag := range s.agentsByID() {
		if !isOwn[ag] && !yield(ag) {
			return
		}
	}
}

// searchFor returns a search for a booking that there is.
func (d *Desk) searchFor(b *timeline.Booking) *search {
	return &search{Desk: d, spec: &b.BookingSpec, own: b}
}

// stillHasRoom reports whether its booking could be made again on the agents that it has.
func (s *search) stillHasRoom() bool {
	rules := s.rules()
	for _, room := range s.own.Rooms() {
		if !s.canHave(room) {
			return false
		}
		for range room.Tasks {
			if !rules.Take(room.Agent) {
				return false
			}
		}
	}
	return true
}

// chooseAgain moves a booking, and reports whether it has all its room. If not, it keeps what is left of that.
func (d *Desk) chooseAgain(b *timeline.Booking) (isWhole bool) {
	s := d.searchFor(b)
	agents := iter.Seq[*books.Agent](s.ownAgentsFirst)
	if d.books.Now() >= b.LiveFrom() {
		agents = slices.Values(s.cheapestFirst())
	}
	rooms, isWhole := s.find(agents)
	if !isWhole && !b.IsShort && s.stillHasRoom() {
		return true // under several rules a search can miss a fit, such as the one that it has
	}
	if !isWhole {
		isGone := func(room place.Choice[*books.Agent]) bool { return !s.canHave(room) }
		rooms = slices.DeleteFunc(slices.Clone(b.Rooms()), isGone)
	}
	d.move(b, rooms)
	return isWhole
}

// move gives a booking its room.
// Offers in the way, for tasks that it could not recall, are made again where they may be.
func (d *Desk) move(b *timeline.Booking, rooms []place.Choice[*books.Agent]) {
	d.calendar.Move(b, rooms)
	s := d.searchFor(b)
	s.countsOffers = true
	for _, room := range rooms {
		d.dismissSurplus(b, room)
		for _, o := range books.NewestFirst(slices.Collect(room.Agent.Offers())) {
			if len(d.plans.Calendar.StaysOfOffer(o, b)) > 0 && !s.canHave(room) {
				o.Rescind(books.Booked)
			}
		}
	}
}

// dismissSurplus takes out of a booking the tasks that its room on an agent has become too small for, the least
// valuable first. If it has been put off, that is all of them. They run on as any others.
func (d *Desk) dismissSurplus(b *timeline.Booking, room place.Choice[*books.Agent]) {
	left := room.Room.Counts()
	fits := func(task resources.Resources) bool {
		booked := amounts.InNamesOf(task.Counts(), b.Only.Shape)
		if d.books.Now() < b.Start || !left.Contains(booked) {
			return false
		}
		left = left.Sub(booked)
		return true
	}
	tasks := slices.SortedFunc(room.Agent.Allocations(), books.LeastValuableFirst)
	list.MoveToFront(tasks, timeline.IsEvictable) // as no other could be made to leave the room of other bookings
	for _, al := range slices.Backward(tasks) {
		if b.Has(al.Terms(), al.Seat.Role) && !fits(al.Booked()) {
			al.LeaveBooking()
		}
	}
	isSurplus := func(placed books.Placement) bool {
		return d.calendar.OfRequest(job.Of(&placed)) == b && !fits(placed.Resources)
	}
	for _, o := range books.SortOffers(slices.Collect(room.Agent.Offers())) {
		if slices.ContainsFunc(o.Placements(), isSurplus) {
			o.Rescind(books.Booked)
		}
	}
}
