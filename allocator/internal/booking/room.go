package booking

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file says how much of an agent is left for a booking.

// roomOn returns what the booking could have of an agent for all its time.
func (s *search) roomOn(ag *books.Agent) resources.Resources {
	lefts := s.leftAtEachPeak(ag)
	room := lefts[0]
	for _, left := range lefts[1:] {
		if s.mayChangeDevicesOn(ag) {
			room = place.Keep(room).Within(left)
		} else {
			room = room.Intersect(left)
		}
	}
	isChoosingAtNotice := s.own != nil && !s.own.IsLive && s.books.Now() >= s.spec.LiveFrom()
	if isChoosingAtNotice && ag.HasDevices() {
		return s.preferFree(ag, room)
	}
	return room
}

// preferFree leaves out the devices that are in use, if the rest of some room would do for as many tasks.
// A part of one device cannot stand in for a part of another, so the choice decides who is recalled.
func (s *search) preferFree(ag *books.Agent, room resources.Resources) resources.Resources {
	inUse := devices.Of(room).Sub(s.comingFree(ag, s.own))
	task, most := s.task(), s.spec.Count
	if free := room.Sub(inUse); task.Count(free, most) == task.Count(room, most) {
		return free
	}
	return room
}

// mayChangeDevicesOn reports whether only the number of devices matters, as no booking there needs
// a part of a certain one.
func (s *search) mayChangeDevicesOn(ag *books.Agent) bool {
	for item := range ag.Total().All() {
		if item.IsDevice() && s.spec.Only.Shape.Get(item.Name())%resources.Unit != 0 {
			return false
		}
	}
	hasPart := func(r timeline.BookedRoom) bool { return r.Room.Pinned().Has(resources.Resource.IsDevice) }
	return !slices.ContainsFunc(s.calendar.On(ag), hasPart)
}

// canHave reports whether the booking could have some room for all its time.
func (s *search) canHave(room place.Choice[*books.Agent]) bool {
	return !slices.ContainsFunc(s.leftAtEachPeak(room.Agent), func(left resources.Resources) bool {
		return !room.Room.IsIn(left)
	})
}

// leftAtEachPeak returns what the booking could have of an agent at its start, and whenever others need most.
func (s *search) leftAtEachPeak(ag *books.Agent) []resources.Resources {
	nothing := []resources.Resources{{}}
	if !ag.IsActiveAfterWindow() || !s.spec.Constraints.Allows(*ag.Site()) {
		return nothing
	}
	total := ag.Total().Firm().Filter(func(item resources.Resource) bool { return item.AllocatableTo(s.spec.Role) })
	if s.isClusterEmpty {
		return []resources.Resources{total}
	}
	if start, end, has := ag.WindowAhead(); has && start < s.spec.End && s.spec.Start < end {
		return nothing
	}
	return s.leftByOthers(ag, total)
}

// staysOn returns what the tasks on an agent cannot be made to give up.
func (s *search) staysOn(ag *books.Agent) []timeline.Stay {
	stays := s.changes.addedTo(ag)
	for al := range ag.Allocations() {
		stays = append(stays, s.staysOf(al, al.Booked())...)
	}
	for o := range ag.Offers() {
		if s.countsOffers {
			stays = append(stays, s.plans.Calendar.StaysOfOffer(o, s.own)...)
		}
	}
	return stays
}

// staysOf is for a task, and the part of its room that is to be counted.
func (s *search) staysOf(al *books.Allocation, room resources.Resources) []timeline.Stay {
	in := s.calendar.OfTask(al)
	isOwn := in != nil && in == s.own
	if isOwn && s.keepsOwnTasks() || s.changes.replaces(al) {
		return nil
	}
	if isOwn {
		in = nil
	}
	isEvictable := timeline.IsEvictable(al) && !s.changes.pins(al) && !s.evictsNobody
	return timeline.StaysOf(room, al.End(), in, isEvictable)
}

// keepsOwnTasks reports whether a booking, changed as the search has it, is sure to have room for all that run in it.
func (s *search) keepsOwnTasks() bool {
	was, is := &s.own.BookingSpec, s.spec
	isNoSmaller := is.Only.Shape.Contains(was.Only.Shape) && is.Count >= was.Count
	return is.Role == was.Role && is.Start == was.Start && isNoSmaller
}

// leftByOthers returns what tasks that stay and the other bookings leave at each moment of this one's time.
func (s *search) leftByOthers(ag *books.Agent, total resources.Resources) []resources.Resources {
	stays := s.staysOn(ag)
	lefts := []resources.Resources{total.Sub(timeline.StayingAt(stays, s.spec.Start))}
	for _, peak := range s.calendar.PeaksBeside(s.spec, s.own, ag) {
		staying := timeline.StayingAt(stays, max(peak.At(), s.spec.Start), append(peak.Bookings(), s.own)...)
		lefts = append(lefts, peak.Room().Leaves(total.Sub(staying)))
	}
	return lefts
}
