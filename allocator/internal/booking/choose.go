package booking

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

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
	// isClusterEmpty leaves tasks, windows and other bookings aside.
	isClusterEmpty bool
}

// find fills agents in the order given.
func (s *search) find(agents iter.Seq[*books.Agent]) ([]place.Choice[*books.Agent], bool) {
	task := s.task()
	gang := place.Gang[*books.Agent]{
		Parts: []place.Part[*books.Agent]{{Task: task, Tasks: s.spec.Count, Agents: agents, RoomOn: s.roomOn}},
		Rules: s.rules(),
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

// roomOn returns what the booking could have of an agent for all its time.
func (s *search) roomOn(ag *books.Agent) (room resources.Resources) {
	if !ag.IsActive() || !s.spec.Constraints.Allows(*ag.Site()) {
		return room
	}
	total := ag.Total().Firm().Filter(func(item resources.Resource) bool { return item.AllocatableTo(s.spec.Role) })
	if s.isClusterEmpty {
		return total
	}
	if start, end, has := ag.WindowAhead(); has && start < s.spec.End && s.spec.Start < end {
		return room
	}
	return s.leftByOthers(ag, total)
}

// leftByTasks returns what the tasks that stay leave of an agent's total at a time.
func (s *search) leftByTasks(ag *books.Agent, total resources.Resources, at time.Duration) resources.Resources {
	for al := range ag.Allocations() {
		if s.stays(al, at) {
			total = total.Sub(al.Booked())
		}
	}
	return total
}

// stays reports whether a task would still be there at a time. One of a booking counts with that.
func (s *search) stays(al *books.Allocation, at time.Duration) bool {
	if al.End() <= at || s.calendar.Of(al.Terms(), al.Seat.Role) != nil && s.calendar.IsEvictable(al) {
		return false
	}
	isOwn := s.own != nil && s.own.Has(al.Terms(), al.Seat.Role)
	return !isOwn && (s.evictsNobody || !s.calendar.IsEvictable(al))
}

// leftByOthers returns what those tasks and the other bookings leave at each moment of this one's time.
func (s *search) leftByOthers(ag *books.Agent, total resources.Resources) resources.Resources {
	isRival := func(r *timeline.BookedRoom) bool { return r.Booking != s.own && r.Overlaps(s.spec) }
	left, rooms := s.leftByTasks(ag, total, s.spec.Start), s.calendar.On(ag)
	for i := range rooms {
		if !isRival(&rooms[i]) {
			continue
		}
		at := max(rooms[i].LiveFrom(), s.spec.LiveFrom())
		var together place.Kept
		allStarted := s.spec.Start
		for j := range rooms {
			if r := &rooms[j]; isRival(r) && r.LiveFrom() <= at && at < r.End {
				together, allStarted = together.Plus(r.Room), max(allStarted, r.Start)
			}
		}
		left = left.Intersect(together.Leaves(s.leftByTasks(ag, total, allStarted)))
	}
	return left
}

// stillHasRoom reports whether a booking could be made again on the agents that it has.
func (d *Desk) stillHasRoom(b *timeline.Booking) bool {
	s := search{Desk: d, spec: &b.BookingSpec, own: b}
	rules := s.rules()
	for _, room := range b.Rooms() {
		if !room.Room.IsIn(s.roomOn(room.Agent)) {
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
	s := search{Desk: d, spec: &b.BookingSpec, own: b}
	agents := iter.Seq[*books.Agent](s.ownAgentsFirst)
	if d.books.Now() >= b.LiveFrom() {
		agents = slices.Values(s.cheapestFirst())
	}
	rooms, isWhole := s.find(agents)
	if !isWhole && !b.IsShort && d.stillHasRoom(b) {
		return true // rules that cross have hidden the way that it has
	}
	if !isWhole {
		isGone := func(room place.Choice[*books.Agent]) bool { return !room.Room.IsIn(s.roomOn(room.Agent)) }
		rooms = slices.DeleteFunc(slices.Clone(b.Rooms()), isGone)
	}
	d.calendar.Move(b, rooms)
	return isWhole
}

// cheapestFirst orders agents by the work that would be lost there for each task. Those that are clear for it already come first.
func (s *search) cheapestFirst() []*books.Agent {
	var agents []*books.Agent
	costs, task := map[*books.Agent]float64{}, s.task()
	for ag := range s.ownAgentsFirst {
		f := place.Fitting[*books.Agent]{Task: task, Tasks: s.spec.Count, Rules: s.rules()}
		if f.Fill(ag, s.roomOn(ag)); len(f.Spots) == 0 {
			continue
		}
		agents = append(agents, ag)
		costs[ag] = s.costOf(ag, place.Merge(list.Mapped(f.Spots, place.ChoiceOf))[0])
	}
	slices.SortStableFunc(agents, func(a, b *books.Agent) int { return cmp.Compare(costs[a], costs[b]) })
	return s.byCheapestArea(agents, costs)
}

func (s *search) costOf(ag *books.Agent, room place.Choice[*books.Agent]) float64 {
	isOwn := func(r timeline.BookedRoom) bool { return r.Booking == s.own }
	if s.own.IsLive && slices.ContainsFunc(s.calendar.On(ag), isOwn) {
		return math.Inf(-1)
	}
	victims, areEnough := s.victimsOn(ag, s.own, room.Room)
	if !areEnough || !s.plans.PaidFor(ag, nil).IsEmpty() {
		return math.MaxFloat32 // it waits for a task that has hung, or undoes others' evictions
	}
	var loss float64
	for _, al := range victims {
		loss += s.lossOf(al)
	}
	return loss / float64(room.Tasks)
}

// byCheapestArea puts first the area, such as the rack, in which the tasks that are to be together would cost least.
func (s *search) byCheapestArea(agents []*books.Agent, costs map[*books.Agent]float64) (ordered []*books.Agent) {
	rules, task := s.rules(), s.task()
	if !rules.Gathers() {
		return agents
	}
	costOf := func(area place.Area[*books.Agent]) (sum float64) {
		left := s.spec.Count
		for _, ag := range area.Agents {
			if tasks := task.Count(s.roomOn(ag), left); tasks > 0 {
				sum += float64(max(costs[ag], -math.MaxFloat32) * float64(tasks))
				left -= tasks
			}
		}
		return sum
	}
	_, widest := rules.Levels()
	areas := rules.Areas(widest, agents, nil)
	sums := map[*books.Agent]float64{}
	for _, area := range areas {
		sums[area.Agents[0]] = costOf(area)
	}
	slices.SortStableFunc(areas, func(a, b place.Area[*books.Agent]) int { return cmp.Compare(sums[a.Agents[0]], sums[b.Agents[0]]) })
	for _, area := range areas {
		ordered = append(ordered, area.Agents...)
	}
	return ordered
}
