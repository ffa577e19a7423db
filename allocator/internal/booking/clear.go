package booking

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file has others' tasks recalled for a booking that is live.

// clear has room freed for some bookings. Their victims are chosen together, as one may make room for several.
// From a booking's last call on it is pressed, and so are the later ones that share an agent with it.
func (d *Desk) clear(bookings []*timeline.Booking) {
	isEarly := func(b *timeline.Booking) bool { return d.books.Now() < d.lastCall(b) }
	pressed := d.withLaterNeighbours(slices.DeleteFunc(slices.Clone(bookings), isEarly))
	bookings = d.withLaterNeighbours(bookings)
	isPressed := func(b *timeline.Booking) bool { return slices.Contains(pressed, b) }
	early := slices.DeleteFunc(slices.Clone(bookings), isPressed)
	rooms := map[*timeline.Booking][]place.Choice[*books.Agent]{}
	for _, b := range bookings {
		rooms[b] = d.keepRoomOf(b)
	}
	for _, b := range bookings {
		for _, room := range rooms[b] {
			d.rescindInTheWay(b, room)
		}
	}
	victimsFor := func(bookings []*timeline.Booking) []*books.Allocation {
		var lacks []*lack
		for _, b := range bookings {
			for _, room := range rooms[b] {
				onAgent, _ := d.lackOn(room.Agent, b, d.neededOn(room.Agent, b, room.Room, b.Start))
				lacks = append(lacks, onAgent)
			}
			lacks = append(lacks, d.lacksUnderLimits(b)...)
		}
		return preempt.VictimsFor(d.tenants(), lacks...)
	}
	books.RecallAll(victimsFor(pressed), books.Booked)
	books.RecallAll(preempt.NewToll(d.tenants()).TakeWithinBudgets(victimsFor(early)), books.Booked)
}

// withLaterNeighbours adds the live bookings that count on one of these being served first: see neededOn. It sorts all.
func (d *Desk) withLaterNeighbours(bookings []*timeline.Booking) []*timeline.Booking {
	all := slices.Clone(bookings)
	for _, b := range bookings {
		for _, room := range b.UnusedRooms() {
			for _, other := range d.calendar.On(room.Agent) {
				if other.IsLive && other.Start > max(b.Start, d.books.Now()) {
					all = append(all, other.Booking)
				}
			}
		}
	}
	return slices.Compact(timeline.SortBookings(all))
}

// keepRoomOf returns the room that is to be free for a booking: all of it until it has waited for its first request,
// and from then on what its requests can use. It has its role's limits keep that much, and lends if there is none.
func (d *Desk) keepRoomOf(b *timeline.Booking) (rooms []place.Choice[*books.Agent]) {
	mayLend := d.books.Now() >= d.lendsFrom(b)
	switch {
	case !mayLend:
		rooms = b.UnusedRooms()
	case d.planner.Booked.IsWaitingIn(b):
		onceCleared := func(ag *books.Agent) resources.Resources { return d.roomOnceCleared(ag, b) }
		rooms = d.planner.Booked.RoomWantedIn(b, onceCleared, d.limitsOnceCleared(b))
	}
	state := b.BookingState
	state.Lends, state.Wanted = mayLend && len(rooms) == 0, timeline.ChargeOf(rooms)
	d.calendar.Change(b, state)
	return rooms
}

// roomOnceCleared returns an agent's total, without the tasks that a booking can do nothing about.
func (d *Desk) roomOnceCleared(ag *books.Agent, b *timeline.Booking) resources.Resources {
	room := ag.Total()
	for al := range ag.Allocations() {
		if !d.goesByItself(al, b) && !d.mayGo(al, b) {
			room = room.Sub(al.Taken())
		}
	}
	return room
}

// limitsOnceCleared is roomOnceCleared for the limits of a booking's role, and of those above it.
func (d *Desk) limitsOnceCleared(b *timeline.Booking) (left resources.Limits) {
	stays := func(al *books.Allocation) bool { return !d.goesByItself(al, b) && !d.mayGo(al, b) }
	for r := range timeline.Limiters(d.books.Roles.Nearest(b.Role)) {
		freed := chargeOfTasks(slices.DeleteFunc(tasksWithin(r), stays))
		left = left.Min(r.Account.Quota().Limits.Sub(d.usedBeside(b, r).Sub(freed)))
	}
	return left
}

// usedBeside returns what counts against a role's limits, with what those keep for the bookings that overlap one.
// It may be beyond a limit that has been lowered.
func (d *Desk) usedBeside(b *timeline.Booking, r *books.Role) resources.Quantities {
	overlaps := func(other *timeline.Booking) bool { return other != b && other.Overlaps(&b.BookingSpec) }
	return r.Account.AllCharged().Add(r.Account.Charged(ledger.OnLoan)).Add(d.calendar.WantedUnder(r, overlaps))
}

// lastCall returns when replicas are recalled whatever their budget.
// Until then they go a few at a time, as for a drain.
func (d *Desk) lastCall(b *timeline.Booking) time.Duration {
	return b.Start - min(b.Notice, d.books.Settings.HoldTimeout)
}

// rescindInTheWay takes back offers that have what a booking lacks on an agent, the newest first.
func (d *Desk) rescindInTheWay(b *timeline.Booking, room place.Choice[*books.Agent]) {
	ag := room.Agent
	isPromised := func(placed books.Placement) bool { return isBeside(d.calendar.OfPlacement(ag, &placed), b) }
	needed := d.neededOn(ag, b, room.Room, b.Start)
	for _, o := range books.NewestFirst(slices.Collect(ag.Offers())) {
		if slices.ContainsFunc(o.Placements(), isPromised) {
			continue
		}
		free := d.comingFree(ag, b).Sub(d.calendar.PinnedBeside(b, ag))
		lacking, inTheWay := needed.Minus(place.Keep(free)), o.Taken().Sub(d.endingInTime(o, b))
		if !needed.IsIn(free) && !lacking.Within(inTheWay).IsEmpty() {
			o.Rescind(books.Booked)
		}
	}
}

// neededOn adds to a booking's room on an agent what those that it overlaps need there by a time. A booking is cleared
// for its own start: one that starts later counts it in turn, and a task that ends between the two is not in that one's way.
func (d *Desk) neededOn(ag *books.Agent, b *timeline.Booking, room place.Kept, by time.Duration) place.Kept {
	for _, other := range d.calendar.On(ag) {
		isDue := other.IsLive && !other.Lends && other.Start <= max(by, d.books.Now())
		if other.Booking != b && isDue && other.Overlaps(&b.BookingSpec) {
			room = room.Plus(other.Unused().Unpinned()) // as what is pinned is taken off what is free
		}
	}
	return room
}

// goesByItself reports whether a task will have left in time for a booking.
// One that is recalled has the notice to leave in, so it is not given up as hung before the last call.
func (d *Desk) goesByItself(al *books.Allocation, b *timeline.Booking) bool {
	return b.IsLeftInTimeBy(al) || al.Recalled() != 0 && d.books.Now() < d.lastCall(b)
}

// comingFree leaves out a booking's own tasks while all its room is to be free, as it will then want theirs too.
func (d *Desk) comingFree(ag *books.Agent, b *timeline.Booking) resources.Resources {
	free := ag.Free().Resources
	for al := range ag.Allocations() {
		staysBooked := d.calendar.OfTask(al) == b && d.books.Now() < d.lendsFrom(b)
		if d.goesByItself(al, b) && !staysBooked {
			free = free.Add(al.Taken())
		}
	}
	for o := range ag.Offers() {
		free = free.Add(d.endingInTime(o, b))
	}
	return free
}

// endingInTime returns what an offer takes for tasks that would have ended by a booking's start.
func (d *Desk) endingInTime(o *books.Offer, b *timeline.Booking) (room resources.Resources) {
	for _, placed := range o.Placements() {
		if job.Of(&placed).Limit() <= b.Start-d.books.Now() {
			room = room.Add(o.BookedFor(&placed))
		}
	}
	return room.Intersect(o.Taken())
}

func (d *Desk) mayGo(al *books.Allocation, b *timeline.Booking) bool {
	isPromised := isBeside(d.calendar.OfTask(al), b)
	return al.Recalled() == 0 && !d.goesByItself(al, b) && !isPromised && timeline.IsEvictable(al)
}

// isBeside reports whether the tasks of a booking, which may be nil, need not make way for b.
func isBeside(in, b *timeline.Booking) bool { return in != nil && !in.Precedes(&b.BookingSpec) }

// mayGoAmong returns those of some tasks that may be recalled for a booking.
func (d *Desk) mayGoAmong(tasks []*books.Allocation, b *timeline.Booking) []*books.Allocation {
	return slices.DeleteFunc(slices.Clone(tasks), func(al *books.Allocation) bool { return !d.mayGo(al, b) })
}

// lackOn is for what a booking needs on an agent. If a task has hung there, it is cut to as much of that as can be had.
func (d *Desk) lackOn(ag *books.Agent, b *timeline.Booking, needed place.Kept) (_ *lack, isCut bool) {
	free := d.comingFree(ag, b)
	pinned := d.calendar.PinnedBeside(b, ag)
	freeWithout := func(gone []*books.Allocation) resources.Resources {
		return resources.Sum(list.Mapped(gone, (*books.Allocation).Taken)...).Add(free).Sub(pinned)
	}
	candidates := d.mayGoAmong(slices.Collect(ag.Allocations()), b)
	if most := freeWithout(candidates); !needed.IsIn(most) {
		needed, isCut = place.Keep(needed.Within(most)), true
	}
	isMetWithout := func(gone []*books.Allocation) bool { return needed.IsIn(freeWithout(gone)) }
	return &lack{Candidates: candidates, IsMetWithout: isMetWithout}, isCut
}

// lacksUnderLimits has one for each limit in a booking's way. Other tasks of its role, or beside it, go for those.
func (d *Desk) lacksUnderLimits(b *timeline.Booking) (lacks []*lack) {
	for r := range timeline.Limiters(d.books.Roles.Nearest(b.Role)) {
		excess := amounts.InNamesOf(r.Account.Quota().Limits.Excess(d.usedBeside(b, r).Add(b.Wanted)), b.Wanted)
		if excess.IsEmpty() {
			continue
		}
		tasks := tasksWithin(r)
		going := slices.DeleteFunc(slices.Clone(tasks), func(al *books.Allocation) bool {
			return !d.goesByItself(al, b)
		})
		candidates := d.mayGoAmong(tasks, b)
		toFree := excess.Sub(chargeOfTasks(going)).Min(chargeOfTasks(candidates))
		isMetWithout := func(gone []*books.Allocation) bool { return chargeOfTasks(gone).Contains(toFree) }
		lacks = append(lacks, &lack{Candidates: candidates, IsMetWithout: isMetWithout})
	}
	return lacks
}

func chargeOfTasks(tasks []*books.Allocation) (charge resources.Quantities) {
	for _, al := range tasks {
		charge = charge.Add(al.Used().PlainQuantities()).Add(al.LoanCharge())
	}
	return charge
}
