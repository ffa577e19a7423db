package booking

import (
	"cmp"
	"slices"
	"sort"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file has others' tasks recalled for a booking that is live.

// clear has its room freed: all of it until it has waited for its first request, and from then on what its requests need.
// It returns whether the rest is lent, and what its role's limits must keep.
func (d *Desk) clear(b *timeline.Booking) (lends bool, wanted resources.Quantities) {
	var rooms []place.Choice[*books.Agent]
	mayLend := d.books.Now() >= d.lendsFrom(b)
	if mayLend {
		rooms = d.planner.RoomWantedIn(b)
	} else {
		rooms = d.planner.UnusedRoomOf(b)
	}
	for _, room := range rooms {
		d.clearAgent(b, room)
		wanted = wanted.Add(room.Room.Charge())
	}
	d.clearLimits(b, wanted)
	return mayLend && len(rooms) == 0, wanted
}

func (d *Desk) clearAgent(b *timeline.Booking, room place.Choice[*books.Agent]) {
	ag := room.Agent
	isInTheWay := func(o *books.Offer) bool {
		isOwn := func(placed books.Placement) bool { return d.calendar.OfRequest(job.Of(&placed)) != nil }
		isHarmless := slices.ContainsFunc(o.Placements(), isOwn) || d.endsInTime(o, b)
		return !isHarmless && !d.neededOn(ag, b, room.Room).IsIn(d.comingFree(ag, b))
	}
	for _, o := range books.NewestFirst(slices.Collect(ag.Offers())) {
		if isInTheWay(o) {
			o.Rescind(books.Booked)
		}
	}
	if victims, _ := d.victimsOn(ag, b, room.Room); len(victims) > 0 {
		books.RecallAll(victims, books.Booked)
	}
}

// neededOn adds to a booking's room on an agent what the others keep there.
func (d *Desk) neededOn(ag *books.Agent, b *timeline.Booking, room place.Kept) place.Kept {
	for _, other := range d.calendar.On(ag) {
		if other.Booking != b && other.IsLive && !other.Lends {
			room = room.Plus(other.Unused())
		}
	}
	return room
}

// goesByItself reports whether a task will have left in time for a booking.
func goesByItself(al *books.Allocation, b *timeline.Booking) bool {
	return al.IsLeaving() || al.Recalled() == 0 && al.End() <= b.Start
}

func (d *Desk) comingFree(ag *books.Agent, b *timeline.Booking) resources.Resources {
	free := ag.Free().Resources
	for al := range ag.Allocations() {
		if goesByItself(al, b) {
			free = free.Add(al.Taken())
		}
	}
	for o := range ag.Offers() {
		if d.endsInTime(o, b) {
			free = free.Add(o.Taken())
		}
	}
	return free
}

// endsInTime reports whether an offer is for tasks that would all have ended by a booking's start.
func (d *Desk) endsInTime(o *books.Offer, b *timeline.Booking) bool {
	isLate := func(placed books.Placement) bool { return job.Of(&placed).Limit() > b.Start-d.books.Now() }
	return len(o.Placements()) > 0 && !slices.ContainsFunc(o.Placements(), isLate)
}

func (d *Desk) mayGo(al *books.Allocation, b *timeline.Booking) bool {
	isBooked := d.calendar.Of(al.Terms(), al.Seat.Role) != nil
	return al.Recalled() == 0 && !goesByItself(al, b) && !isBooked && d.calendar.IsEvictable(al)
}

// victimsOn returns the cheapest tasks without which some room would be free, or else none.
func (d *Desk) victimsOn(ag *books.Agent, b *timeline.Booking, room place.Kept) (victims []*books.Allocation, areEnough bool) {
	needed, free := d.neededOn(ag, b, room), d.comingFree(ag, b)
	if needed.IsIn(free) {
		return nil, true
	}
	candidates := slices.DeleteFunc(slices.Collect(ag.Allocations()), func(al *books.Allocation) bool { return !d.mayGo(al, b) })
	return d.fewest(candidates, func(gone []*books.Allocation) bool {
		return needed.IsIn(resources.Sum(append(list.Mapped(gone, (*books.Allocation).Taken), free)...))
	})
}

// clearLimits recalls other tasks of the booking's role, or beside it, until no limit stands in its way.
func (d *Desk) clearLimits(b *timeline.Booking, wanted resources.Quantities) {
	chargeOf := func(tasks []*books.Allocation) (charge resources.Quantities) {
		for _, al := range tasks {
			charge = charge.Add(al.Used().PlainQuantities())
		}
		return charge
	}
	for r := d.nearestRole(b.Role); r != nil; r = r.Parent {
		unused, needed := r.Account.UnusedLimits(), d.calendar.WantedUnder(r).Sub(b.Wanted).Add(wanted)
		if unused.Excess(needed).IsEmpty() {
			continue
		}
		tasks := tasksWithin(r)
		going := slices.DeleteFunc(slices.Clone(tasks), func(al *books.Allocation) bool { return !goesByItself(al, b) })
		lack := unused.Excess(needed).Sub(chargeOf(going))
		candidates := slices.DeleteFunc(tasks, func(al *books.Allocation) bool { return !d.mayGo(al, b) })
		victims, _ := d.fewest(candidates, func(gone []*books.Allocation) bool { return chargeOf(gone).Contains(lack) })
		books.RecallAll(victims, books.Booked)
	}
}

// fewest takes candidates in order until they suffice, and then spares those that it can, the dearest first.
func (d *Desk) fewest(candidates []*books.Allocation, suffice func([]*books.Allocation) bool) (victims []*books.Allocation, areEnough bool) {
	if !suffice(candidates) {
		return nil, false
	}
	losses := map[*books.Allocation]float64{}
	for _, al := range candidates {
		losses[al] = d.lossOf(al)
	}
	slices.SortFunc(candidates, func(a, b *books.Allocation) int {
		return cmp.Or(cmp.Compare(losses[a], losses[b]), books.LeastValuableFirst(a, b))
	})
	victims = candidates[:sort.Search(len(candidates), func(count int) bool { return suffice(candidates[:count]) })]
	for i := len(victims) - 1; i >= 0; i-- {
		if without := slices.Concat(victims[:i], victims[i+1:]); suffice(without) {
			victims = without
		}
	}
	return victims, true
}

// These multiply a loss, so that such a task goes only where no other would do.
const (
	withinGuarantee = 1e6
	beyondBudget    = 1e12
)

// lossOf returns the work that is lost with a task and the rest of its gang, in seconds of the whole cluster. It is above zero.
func (d *Desk) lossOf(al *books.Allocation) (loss float64) {
	for _, task := range al.WithRestOfGroup(books.Booked) {
		share := task.Resources().Quantities().DominantShare(*d.books.Totals.All())
		loss += float64(share * (task.TimeAtStake().Seconds() + 1))
	}
	role := al.Seat.Role
	if !role.Account.Quota().Guarantees.IsEmpty() && role.AboveGuarantee().IsEmpty() {
		loss *= withinGuarantee
	}
	if al.Terms().MaxAway > 0 {
		loss *= beyondBudget
	}
	return loss
}
